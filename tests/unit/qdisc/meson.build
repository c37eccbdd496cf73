rig_sources += {'qdisc': files('rig.c')}
foreach name : ['sender', 'disciplines', 'pacing', 'stress', 'police']
  unit_tests += {'qdisc-' + name: files(name + '.c')}
endforeach

rig_sources += {'qdisc': files('rig.c')}
foreach name : ['sender', 'bypass', 'vlans', 'disciplines', 'pacing', 'stress', 'police']
  unit_tests += {'qdisc-' + name: files(name + '.c')}
endforeach

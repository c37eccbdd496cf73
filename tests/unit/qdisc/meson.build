foreach name : ['sender', 'disciplines', 'pacing', 'stress', 'police']
  unit_tests += {'qdisc-' + name: files(name + '.c', 'rig.c')}
endforeach

foreach name : ['life', 'pools', 'receive', 'steer']
  unit_tests += {'port-' + name: files(name + '.c', 'rig.c')}
endforeach

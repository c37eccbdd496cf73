rig_sources += {'port': files('rig.c')}
foreach name : ['interrupt_thread', 'life', 'pools', 'receive', 'steer']
  unit_tests += {'port-' + name: files(name + '.c')}
endforeach
foreach name : ['drivers', 'recovery']
  unit_tests += {'port-' + name: files(name + '.c', 'fake.c')}
endforeach

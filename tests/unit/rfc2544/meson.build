rig_sources += {'rfc2544': files('device.c')}
foreach name : ['benchmarks', 'honesty', 'frames', 'stateful', 'axis']
  unit_tests += {'rfc2544-' + name: files(name + '.c')}
endforeach

foreach name : ['benchmarks', 'honesty', 'frames']
  unit_tests += {'rfc2544-' + name: files(name + '.c', 'device.c')}
endforeach

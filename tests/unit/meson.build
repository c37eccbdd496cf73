# Each folder adds {name: files} to this; every entry is one cmocka program.
unit_tests = {}
foreach folder : ['base', 'fib', 'flow', 'port', 'qdisc', 'filter', 'sched', 'router', 'control',
                  'rfc2544']
  subdir(folder)
endforeach

ring_pmd = cc.find_library('rte_net_ring')
foreach name, test_sources : unit_tests
  test(name, executable('test-' + name, test_sources, dependencies: [weft_private, cmocka, ring_pmd]),
       timeout: 300)
endforeach

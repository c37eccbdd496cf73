# Each folder adds {name: files} to this; every entry is one cmocka program.
unit_tests = {}
# And to this, {prefix: files}: what all tests named PREFIX-... share, compiled once.
rig_sources = {}
foreach folder : ['fib', 'link', 'flow', 'port', 'qdisc', 'filter', 'sched', 'engine', 'router', 'control',
                  'rfc2544']
  subdir(folder)
endforeach

ring_pmd = cc.find_library('rte_net_ring')
rigs = {}
foreach prefix, shared : rig_sources
  rig = static_library(prefix + '-rig', shared, dependencies: [weft_private, cmocka])
  rigs += {prefix: rig.extract_all_objects(recursive: false)}
endforeach

foreach name, test_sources : unit_tests
  test(name, executable('test-' + name, test_sources, objects: rigs.get(name.split('-')[0], []),
                        dependencies: [weft_private, cmocka, ring_pmd]), timeout: 300)
endforeach

# The lookups are inline, so their test is built again with the other primitives.
if 'avx2' in variants and meson.can_run_host_binaries() and cc.run(
    'int main(void) { return !__builtin_cpu_supports("avx2"); }').returncode() == 0
  test('fib-avx2', executable('test-fib-avx2', unit_tests['fib'], c_args: variants['avx2'],
                              dependencies: [weft_private, cmocka]), timeout: 300)
endif

# Run by a system test, which captures its input.
executable('replay', 'router/replay.c', objects: rigs['router'],
           dependencies: [weft_private, cmocka, ring_pmd])

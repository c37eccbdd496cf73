# libFuzzer targets, for clang with sanitizers. Each has its first inputs in seeds/NAME.
if cc.get_id() != 'clang' or not get_option('b_sanitize').contains('address')
  subdir_done()
endif

console = files('console.c')
fuzzers = {
  'pipeline': files('pipeline.c', 'script.c'),
  'connections': files('connections.c', 'script.c'),
  'commands': files('commands.c') + console,
  'lacp': files('lacp.c'),
  'vxlan': files('vxlan.c'),
  'netlink': files('netlink.c'),
  'routes': files('routes.c') + console,
  'rules': files('rules.c') + console,
}

confined = '-Wl,--wrap=open64,--wrap=fopen64,--wrap=socket,--wrap=clock_gettime'
foreach name, fuzzer_sources : fuzzers
  executable('fuzz-' + name, fuzzer_sources, 'confine.c',
             objects: name in ['pipeline', 'connections', 'vxlan'] ? rigs['router'] : [],
             c_args: '-fsanitize=fuzzer-no-link', link_args: ['-fsanitize=fuzzer', confined],
             dependencies: [weft_private, cmocka, ring_pmd])
endforeach

project('weft', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'optimization=3', 'debug=true', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DALLOW_EXPERIMENTAL_API', # 22.11 still calls pcapng, hotplug and the SIMD width experimental
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  '-fno-strict-aliasing', # frames are read as bytes, words and headers, as in DPDK itself
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla',
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wno-format-truncation',
    '-Wno-address-of-packed-member', '-mtune=generic',
  ),
  language: 'c',
)
# Without optimization, gcc warns of the branches in rte_ring that other element sizes take.
if get_option('optimization') == '0'
  add_project_arguments(cc.get_supported_arguments('-Wno-stringop-overflow', '-Wno-stringop-overread'),
                        language: 'c')
endif

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
jansson = dependency('jansson')
public_includes = include_directories('include')
private_includes = include_directories('include', 'lib', 'modules', '.')

# Each folder adds to these. `vector_sources` are compiled once for each set of primitives.
sources = []
vector_sources = []
libraries = [dpdk, dependency('threads'), dependency('numa'), jansson, cc.find_library('m')]

foreach folder : ['base', 'core', 'pipeline', 'fib', 'flow', 'flow_table', 'port', 'qdisc',
                  'iface', 'ip', 'sched', 'cli', 'engine', 'rfc2544']
  subdir('lib' / folder)
endforeach
subdir('modules')
subdir('drivers')

variants = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  variants += {'avx2': ['-mavx2', '-mbmi', '-mbmi2', '-mmovbe']}
endif
pch = 'lib/base/pch/dpdk.h'
parts = [static_library('weft-common', sources, include_directories: private_includes,
                        dependencies: libraries, c_pch: pch, gnu_symbol_visibility: 'hidden')]
foreach name, flags : vector_sources.length() > 0 ? variants : {}
  parts += static_library('weft-' + name, vector_sources, c_args: flags,
                          include_directories: private_includes, dependencies: libraries,
                          c_pch: pch, gnu_symbol_visibility: 'hidden')
endforeach
libweft = both_libraries('weft', link_whole: parts, dependencies: libraries,
                         version: meson.project_version(), install: true)
alias_target('libraries', libweft.get_shared_lib(), libweft.get_static_lib())
install_subdir('include/weft', install_dir: get_option('includedir'))

# Two files, as for DPDK: with --static the archive must come before -lweft, or a program would get
# libweft.so, and with it a second copy of DPDK.
pkgconfig = import('pkgconfig')
pkgconfig.generate(libweft, name: 'weft-libs', description: 'Part of weft.pc; use that',
                   requires: ['libdpdk', jansson])
pkgconfig.generate(name: 'weft', description: 'Poll-mode packet framework on DPDK',
                   requires: 'weft-libs', libraries_private: ['-Wl,--as-needed,-l:libweft.a'])

# Programs see the public headers alone. Tests and benchmarks see everything.
weft = declare_dependency(link_with: libweft.get_static_lib(), dependencies: libraries,
                          include_directories: public_includes)
weft_private = declare_dependency(dependencies: weft, include_directories: private_includes)

docdir = get_option('datadir') / 'doc' / 'weft'
subdir('apps')
subdir('examples')
subdir('config')
subdir('doc')
subdir('usertools')
if get_option('disable_modules').length() == 0
  subdir('tests')
endif

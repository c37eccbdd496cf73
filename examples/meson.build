install_subdir('.', install_dir: docdir / 'examples', exclude_files: 'meson.build',
               strip_directory: true)

# Users build these with cc and pkg-config. Here they get the warnings and the sanitizers too.
foreach name, example : {
  'accounting': files('accounting/main.c'),
  'forwarder': files('forwarder/main.c'),
  'load-balancer': files('load-balancer/balancer.c', 'load-balancer/main.c'),
  'stage': files('stage/main.c'),
  'udp-echo': files('udp-echo/main.c'),
  'vxlan-gateway': files('vxlan-gateway/gateway.c', 'vxlan-gateway/main.c'),
}
  executable('example-' + name, example, include_directories: public_includes,
             dependencies: [dpdk, jansson], link_with: libweft.get_shared_lib())
endforeach

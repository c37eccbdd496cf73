sources += files(
  'frame.c', 'group.c', 'iface.c', 'log.c', 'neighbor.c', 'net.c',
  'api/interface.c', 'api/module.c', 'cli/interface.c', 'cli/select.c',
  'stages/eth_check.c', 'stages/link_output.c',
)
vector_sources += files('stages/eth_input.c', 'stages/vlan_input.c', 'stages/vlan_output.c')
sources += files('fdb.c', 'kind.c', 'cli/fdb.c', 'cli/kind.c')
vector_sources += files('stages/iface_input.c', 'stages/iface_output.c', 'stages/iface_receive.c')

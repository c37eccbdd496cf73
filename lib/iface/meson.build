sources += files(
  'frame.c', 'group.c', 'iface.c', 'neighbor.c',
  'api/interface.c', 'api/module.c', 'cli/select.c',
  'stages/link_output.c', 'stages/vlan_input.c', 'stages/vlan_output.c',
)
vector_sources += files('stages/eth_input.c')

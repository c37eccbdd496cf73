sources += files(
  'address.c', 'datagram.c', 'endpoint.c', 'frame.c',
  'group.c', 'headers.c', 'hop.c', 'icmp_error.c', 'iface.c', 'neighbor.c',
  'net.c', 'options.c', 'reachability.c', 'route.c', 'train.c',
  'stages/arp.c', 'stages/fragment.c', 'stages/hold.c', 'stages/icmp.c', 'stages/ip4_check.c',
  'stages/ip6_check.c', 'stages/ip_local.c', 'stages/ip_output.c', 'stages/link_output.c',
  'stages/ip_forward.c', 'stages/gro.c', 'stages/gso.c', 'stages/l4_dispatch.c', 'stages/reassembly.c',
  'stages/nd.c', 'stages/resolve.c', 'stages/vlan_input.c', 'stages/vlan_output.c',
)
vector_sources += files(
  'stages/eth_input.c', 'stages/ip4_input.c', 'stages/ip4_lookup.c', 'stages/ip6_input.c',
  'stages/ip6_lookup.c', 'stages/rewrite.c',
)

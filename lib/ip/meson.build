sources += files(
  'address.c', 'announce.c', 'datagram.c', 'endpoint.c', 'headers.c', 'host_route.c', 'icmp_error.c', 'nexthop.c',
  'options.c', 'path.c', 'reachability.c', 'reject.c', 'rib.c', 'router.c', 'routes.c',
  'post.c', 'segments.c', 'vrf.c',
  'api/address.c', 'api/endpoint.c', 'api/module.c', 'api/neighbor.c', 'api/route.c',
  'api/route_load.c', 'api/vrf.c',
  'cli/address.c', 'cli/icmp.c', 'cli/neighbor.c', 'cli/route.c', 'cli/route_load.c',
  'cli/route_get.c', 'cli/route_parse.c', 'cli/route_show.c', 'cli/vrf.c',
  'stages/arp.c', 'stages/fragment.c', 'stages/gro.c', 'stages/gso.c', 'stages/hold.c',
  'stages/icmp.c', 'stages/ip4_check.c', 'stages/ip6_check.c', 'stages/ip_forward.c',
  'stages/ip_local.c', 'stages/ip_output.c', 'stages/l4_dispatch.c', 'stages/nd.c',
  'stages/reassembly.c', 'stages/resolve.c',
)
vector_sources += files(
  'stages/ip4_input.c', 'stages/ip4_lookup.c', 'stages/ip6_input.c', 'stages/ip6_lookup.c',
  'stages/ecmp.c', 'stages/rewrite.c',
)

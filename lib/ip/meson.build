sources += files('api/endpoint.c', 'api/route.c', 'cli/icmp.c', 'cli/route.c', 'cli/route_load.c',
                 'cli/route_parse.c', 'cli/route_show.c')
sources += files('api/module.c')

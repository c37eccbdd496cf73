# The framework
sources += files('args.c', 'client.c', 'command.c', 'control.c', 'reader.c', 'reply.c', 'server.c',
                 'socket.c', 'split.c', 'text.c')

# The nouns
sources += files('address.c', 'config.c', 'help.c', 'icmp.c', 'neighbor.c', 'port.c', 'stage.c',
                 'stats.c', 'vlan.c')
sources += files('http.c', 'metrics.c', 'prometheus.c', 'telemetry.c')
sources += files('route.c', 'route_load.c', 'route_parse.c', 'route_show.c')
sources += files('police.c', 'qdisc.c', 'units.c')
sources += files('policy.c', 'sched.c', 'steer.c')
sources += files('bpf.c', 'filter.c')
sources += files('capture.c', 'trace.c')
sources += files('mirror.c', 'mirror/follow.c', 'mirror/hosts.c', 'mirror/life.c',
                 'mirror/netlink.c', 'mirror/pump.c', 'mirror/routes.c', 'mirror/shadow.c',
                 'mirror/stages.c', 'mirror/twin.c')

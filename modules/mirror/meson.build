sources += files('cli.c', 'follow.c', 'groups.c', 'hosts.c', 'life.c', 'module.c', 'netlink.c',
                 'pump.c', 'routes.c', 'shadow.c', 'stages.c', 'twin.c')
libraries += dependency('libmnl')

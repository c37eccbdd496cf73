sources += files('cli.c', 'dhcp.c', 'export.c', 'follow.c', 'hosts.c', 'install.c', 'life.c',
                 'links.c', 'module.c', 'netlink.c', 'punt.c', 'request.c', 'routes.c', 'rx_macs.c',
                 'settings.c', 'shadow.c', 'stages.c', 'twin.c', 'vrfs.c')
libraries += dependency('libmnl')

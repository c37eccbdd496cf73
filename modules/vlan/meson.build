sources += files('cli.c', 'vlan.c')

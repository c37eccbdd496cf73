sources += files('api/interface.c', 'api/neighbor.c', 'cli/address.c', 'cli/neighbor.c')
sources += files('api/module.c', 'cli/select.c')

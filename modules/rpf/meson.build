sources += files('module.c', 'rpf.c')

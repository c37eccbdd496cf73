sources += files('module.c', 'ra.c')

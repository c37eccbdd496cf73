sources += files('counter.c', 'lock.c', 'module.c', 'version.c')

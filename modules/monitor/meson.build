sources += files('monitor.c')

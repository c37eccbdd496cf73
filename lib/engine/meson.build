sources += files('eal.c', 'engine.c')

sources += files('cli.c')

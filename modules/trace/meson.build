sources += files('api.c', 'capture_cli.c', 'trace_cli.c')

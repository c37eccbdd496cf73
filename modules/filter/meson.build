sources += files('api.c', 'cli.c', 'entries.c', 'rules.c', 'stage.c')

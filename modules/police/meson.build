sources += files('api.c', 'cli.c', 'police.c')

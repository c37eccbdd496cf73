sources += files('api.c', 'cli.c', 'filter.c', 'rules.c')
vector_sources += files('screen.c')

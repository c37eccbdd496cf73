sources += files('bridge.c', 'cli.c')
vector_sources += files('input.c', 'output.c')

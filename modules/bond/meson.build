sources += files('announce.c', 'bond.c', 'cli.c', 'lacp.c', 'lacpdu.c', 'log.c', 'select.c')
vector_sources += files('stages.c')

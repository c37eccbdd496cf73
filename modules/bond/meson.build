sources += files('announce.c', 'bond.c', 'cli.c', 'lacp.c', 'lacpdu.c', 'select.c')
vector_sources += files('stages.c')

sources += files('entry.c', 'expiry.c', 'index.c', 'insert.c', 'table.c')
vector_sources += files('lookup.c')

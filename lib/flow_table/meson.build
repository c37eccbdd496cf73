sources += files('calls.c', 'entry.c', 'expiry.c', 'index.c', 'table.c')
vector_sources += files('insert.c', 'lookup.c')

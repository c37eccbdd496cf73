sources += files('counter.c', 'journal.c', 'lock.c', 'module.c', 'version.c')

sources += files('api.c', 'bpf.c', 'cli.c', 'compile.c', 'object.c', 'table.c')
libraries += dependency('libelf')

assert('conntrack' not in get_option('disable_modules'), 'the filter module needs conntrack')
sources += files('api.c', 'cli.c', 'entries.c', 'rules.c', 'stage.c')

assert('conntrack' not in get_option('disable_modules'), 'the nat module needs conntrack')
sources += files('cli.c', 'connect.c', 'hairpin.c', 'inbound.c', 'ipfix.c', 'mapping.c', 'module.c',
                 'outbound.c', 'own.c', 'parse.c', 'rules.c', 'stage.c')

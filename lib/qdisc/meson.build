sources += files('backlog.c', 'bands.c', 'byte_limit.c', 'codel.c', 'dispatcher.c', 'fifo.c',
                 'fq_codel.c', 'path.c', 'sender.c', 'settings.c', 'accounting.c', 'traffic_class.c',
                 'tx.c')
sources += files('api/qdisc.c', 'cli/qdisc.c')
sources += files('api/module.c')

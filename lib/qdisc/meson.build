sources += files('accounting.c', 'backlog.c', 'bands.c', 'bypass.c', 'byte_limit.c', 'codel.c',
                 'dispatcher.c', 'fifo.c', 'fq_codel.c', 'pacer.c', 'packet.c', 'path.c',
                 'sender.c', 'settings.c', 'traffic_class.c', 'tx.c', 'vlan_shaper.c')
sources += files('api/qdisc.c', 'cli/qdisc.c')
sources += files('api/module.c')

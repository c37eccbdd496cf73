sources += files('sched.c')
sources += files('qdisc.c')
sources += files('eal.c', 'engine.c', 'interface.c', 'lifecycle.c', 'neighbor.c', 'port.c',
                 'route.c', 'stage.c', 'stats.c')

sources += files('sched.c')
sources += files('police.c', 'qdisc.c')
sources += files('eal.c', 'engine.c', 'interface.c', 'lifecycle.c', 'neighbor.c', 'port.c',
                 'route.c', 'stage.c', 'stats.c')
sources += files('bpf.c', 'filter.c')
sources += files('endpoint.c')
sources += files('trace.c')

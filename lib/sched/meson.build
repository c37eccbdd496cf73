sources += files('balance.c', 'handover.c', 'idle.c', 'level.c', 'placement.c', 'plan.c',
                 'report.c', 'sched.c', 'seats.c', 'settings.c', 'topology.c', 'worker.c')

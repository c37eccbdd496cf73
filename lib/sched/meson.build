sources += files('balance.c', 'buckets.c', 'consumers.c', 'flows.c', 'handover.c', 'idle.c',
                 'level.c', 'placement.c', 'plan.c', 'report.c', 'sched.c', 'threads.c',
                 'settings.c', 'steering.c', 'topology.c', 'worker.c')
vector_sources += files('transmit.c')
sources += files('api/sched.c', 'cli/policy.c', 'cli/sched.c', 'cli/steer.c')
sources += files('api/module.c')

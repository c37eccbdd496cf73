sources += files('sched.c')
sources += files('qdisc.c')

sources += files('sched.c')

sources += files('addr.c', 'error.c', 'flow_hash.c', 'memory.c', 'numbers.c', 'rcu.c', 'thread.c')

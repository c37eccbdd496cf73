sources += files('addr.c', 'error.c', 'flow_hash.c', 'memory.c', 'rcu.c', 'thread.c')

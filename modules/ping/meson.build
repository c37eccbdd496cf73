sources += files('answer.c', 'module.c', 'ping.c', 'send.c', 'session.c', 'stage.c', 'traceroute.c')

sources += files('args.c', 'client.c', 'command.c', 'config.c', 'control.c', 'help.c', 'reader.c',
                 'reply.c', 'server.c', 'socket.c', 'split.c', 'text.c', 'units.c')

sources += files('args.c', 'client.c', 'command.c', 'control.c', 'help.c', 'module.c', 'reader.c',
                 'reply.c', 'request.c', 'server.c', 'socket.c', 'split.c', 'stream.c', 'text.c',
                 'units.c')
sources += files('file.c')
sources += files('config/apply.c', 'config/candidate.c', 'config/commands.c', 'config/confirm.c',
                 'config/diff.c', 'config/listing.c')

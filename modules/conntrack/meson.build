sources += files('cli.c', 'connection.c', 'fragments.c', 'icmp.c', 'module.c', 'packet.c', 'tcp.c',
                 'track.c', 'translate.c')
vector_sources += files('translate_vector.c')

sources += files('cli.c', 'remotes.c', 'too_big.c', 'vxlan.c')
vector_sources += files('input.c', 'output.c')

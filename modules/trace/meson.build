sources += files('api.c', 'capture.c', 'capture_cli.c', 'pcapng.c', 'tcpdump.c', 'trace.c',
                 'route.c', 'trace_cli.c')
libraries += dependency('libpcap', include_type: 'system')

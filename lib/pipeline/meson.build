sources += files('batch.c', 'hook.c', 'pipeline.c', 'runner.c', 'stats.c')
sources += files('capture.c', 'pcapng.c', 'trace.c', 'watch.c')

sources += files('batch.c', 'hook.c', 'pipeline.c', 'runner.c', 'stats.c')

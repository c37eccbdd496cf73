sources += files('batch.c', 'hook.c', 'pipeline.c', 'recirculate.c', 'runner.c', 'stats.c')
sources += files('watch.c')
sources += files('api/stage.c', 'api/stats.c', 'cli/stage.c', 'cli/stats.c')
sources += files('api/module.c', 'cli/telemetry.c')

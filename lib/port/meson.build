sources += files(
  'devargs.c', 'diagnose.c', 'interrupt.c', 'mempool.c', 'mend.c', 'offload.c', 'pools.c', 'port.c',
  'probe.c', 'queue.c', 'rss.c', 'rx.c', 'setup.c', 'status.c', 'steer.c', 'tx.c',
)
sources += files('api/lifecycle.c', 'api/port.c', 'cli/port.c')
sources += files('api/module.c')

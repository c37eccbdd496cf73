sources += files(
  'devargs.c', 'diagnose.c', 'fixup.c', 'interrupt.c', 'interrupt_thread.c', 'mempool.c',
  'offload.c', 'pools.c', 'port.c', 'probe.c', 'queue.c', 'recovery.c', 'rss.c', 'rx.c',
  'rx_filter.c', 'rx_mode.c', 'setup.c', 'status.c', 'steer.c', 'tx.c',
)
sources += files('api/lifecycle.c', 'api/membership.c', 'api/port.c', 'cli/port.c')
sources += files('api/module.c')

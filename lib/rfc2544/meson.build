sources += files(
  'axis.c', 'benchmarks.c', 'connect.c', 'connections.c', 'generator.c', 'host.c', 'html.c',
  'judge.c', 'overview.c', 'plot.c', 'ports.c', 'progress.c', 'receiver.c', 'report.c', 'results.c',
  'rfc9693.c', 'run.c', 'search.c', 'sections.c', 'settings.c', 'stateful.c', 'stream.c', 'trial.c',
)

sources += files(
  'axis.c', 'benchmarks.c', 'connect.c', 'generator.c', 'host.c', 'html.c', 'judge.c', 'overview.c',
  'plot.c', 'ports.c', 'progress.c', 'receiver.c', 'report.c', 'results.c', 'run.c', 'search.c',
  'sections.c', 'settings.c', 'stream.c', 'trial.c',
)

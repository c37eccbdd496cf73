sources += files(
  'benchmarks.c', 'connect.c', 'generator.c', 'host.c', 'html.c', 'judge.c', 'plot.c', 'ports.c',
  'receiver.c', 'report.c', 'results.c', 'run.c', 'search.c', 'sections.c', 'settings.c',
  'stream.c', 'trial.c',
)

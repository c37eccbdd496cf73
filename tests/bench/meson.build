# Each folder adds {name: files} to this; every entry becomes build/tests/bench/bench-NAME.
benchmarks = {}
foreach folder : ['wire', 'qdisc', 'rfc2544']
  subdir(folder)
endforeach

foreach name, bench_sources : benchmarks
  executable('bench-' + name, bench_sources, dependencies: weft_private)
endforeach

benchmarks += {
  'classifier': files('classifier.c', 'acl.c', 'ruleset.c'),
  'noop': files('noop.c'),
}

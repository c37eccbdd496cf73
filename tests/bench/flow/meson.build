benchmarks += {
  'classifier': files('classifier.c', 'acl.c', 'ruleset.c'),
  'matcher': files('matcher.c', 'acl.c', 'ruleset.c'),
  'noop': files('noop.c'),
}

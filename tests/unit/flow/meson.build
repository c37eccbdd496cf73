unit_tests += {
  'classifier': files('classifier.c'),
  'match': files('match.c'),
}

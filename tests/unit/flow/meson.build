unit_tests += {
  'classifier': files('classifier.c'),
  'columns': files('columns.c'),
  'match': files('match.c'),
  'matcher': files('matcher.c'),
  'translate': files('translate.c'),
}

unit_tests += {
  'command-lines': files('lines.c'),
  'command-answers': files('answers.c'),
}

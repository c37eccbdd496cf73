sources += files('key.c', 'match_text.c', 'pattern.c')

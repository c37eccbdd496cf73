sources += files('classifier.c', 'group.c', 'key.c', 'lookup.c', 'match_text.c', 'pattern.c',
                 'table.c')

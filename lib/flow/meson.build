sources += files('classifier.c', 'columns.c', 'group.c', 'key.c', 'lookup.c', 'match_text.c', 'pattern.c',
                 'table.c')
vector_sources += files('columns_vector.c')

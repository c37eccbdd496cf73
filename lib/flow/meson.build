sources += files('bit_vectors.c', 'classifier.c', 'columns.c', 'group.c', 'key.c', 'linear.c',
                 'lookup.c', 'match_text.c', 'matcher.c', 'packets.c', 'pattern.c', 'range_trie.c',
                 'table.c', 'translate.c')
vector_sources += files('bit_vectors_search.c', 'columns_vector.c', 'linear_search.c')

sources += files('bit_vectors.c', 'classifier.c', 'columns.c', 'group.c', 'key.c', 'linear.c',
                 'lookup.c', 'match_text.c', 'matcher.c', 'packets.c', 'pattern.c', 'range_trie.c',
                 'table.c', 'translate.c')
vector_sources += files('bit_vectors_search.c', 'columns_vector.c', 'linear_search.c')

# The flow table.
sources += files('flow_entry.c', 'flow_expiry.c', 'flow_index.c', 'flow_insert.c', 'flow_table.c')
vector_sources += files('flow_lookup.c')

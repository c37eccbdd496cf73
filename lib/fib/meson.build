sources += files('blocks.c', 'direct.c', 'fib.c', 'order.c', 'tree.c', 'trie.c')

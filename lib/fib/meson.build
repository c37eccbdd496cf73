sources += files('direct.c', 'fib.c', 'order.c', 'tree.c', 'trie.c')

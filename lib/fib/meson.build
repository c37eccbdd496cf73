sources += files('arena.c', 'direct.c', 'fib.c', 'order.c', 'slash24.c', 'tree.c', 'trie.c')

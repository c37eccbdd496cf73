benchmarks += {'classifier': files('classifier.c', 'acl.c', 'ruleset.c')}

benchmarks += {'qdisc': files('qdisc.c')}

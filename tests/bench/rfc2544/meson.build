benchmarks += {'rfc2544-generator': files('generator.c')}

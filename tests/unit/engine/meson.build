unit_tests += {'engine-eal': files('eal.c')}

unit_tests += {'fib': files('fib.c')}

unit_tests += {'plan': files('plan.c')}

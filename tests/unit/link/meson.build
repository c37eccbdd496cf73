unit_tests += {'link-fdb': files('fdb.c'), 'link-lacp': files('lacp.c')}

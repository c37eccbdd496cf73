unit_tests += {
  'plan': files('plan.c'),
  'topology': files('topology.c'),
  'workers': files('rig.c', 'workers.c'),
}

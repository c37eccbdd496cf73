rig_sources += {'router': files('frames.c', 'rig.c', 'samples.c')}
foreach name : ['forwarding', 'batches', 'tables', 'hooks', 'endpoints', 'drops', 'paths', 'rib',
                'interfaces', 'fairness', 'bond']
  unit_tests += {'router-' + name: files(name + '.c')}
endforeach
unit_tests += {'router-modules': files('modules.c'), 'router-bulk': files('bulk.c')}
unit_tests += {'router-stacks': files('stacks.c')}
foreach name : ['flow-table', 'firewall', 'nat']
  unit_tests += {'router-' + name: files(name + '.c')}
endforeach

router_rig = files('frames.c', 'rig.c', 'samples.c')
foreach name : ['forwarding', 'batches', 'tables', 'hooks', 'endpoints', 'drops']
  unit_tests += {'router-' + name: files(name + '.c') + router_rig}
endforeach

# Run by a system test, which captures its input.
executable('replay', 'replay.c', router_rig,
           dependencies: [weft_private, cmocka, cc.find_library('rte_net_ring')])

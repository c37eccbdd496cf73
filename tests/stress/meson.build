# Run by tests/system/test_stress.py.
executable('soak', 'soak.c', objects: rigs['router'],
           dependencies: [weft_private, cmocka, ring_pmd])

executable('connections', 'connections.c', objects: rigs['router'],
           dependencies: [weft_private, cmocka, ring_pmd])

# The linker sends Weft's calls of these to famine.c.
rationed = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'aligned_alloc', 'strdup', 'free',
                'asprintf', 'vasprintf', 'tsearch', 'mmap64', 'munmap', 'eventfd', 'epoll_create1',
                'socket', 'pthread_create', 'weft_thread_start', 'rte_zmalloc',
                'rte_zmalloc_socket', 'rte_ring_create', 'rte_mempool_create_empty',
                'rte_mempool_populate_default', 'rte_ip_frag_table_create', 'rte_eal_hotplug_add',
                'rte_dev_probe', 'rte_eth_dev_configure', 'rte_eth_rx_queue_setup',
                'rte_eth_tx_queue_setup', 'rte_eth_dev_start', 'rte_bpf_load']
  rationed += '-Wl,--wrap=' + name
endforeach
executable('start-up', 'start_up.c', 'famine.c', link_args: rationed,
           dependencies: [weft_private, cmocka])

# Run by .ci/races. Other builds only compile it, so that it gets their warnings and the lint.
races = static_library('races', 'annotations.c', 'cable.c', 'races.c',
                       dependencies: [weft_private, cmocka])
if get_option('b_sanitize').contains('thread')
  executable('races', objects: [races.extract_all_objects(recursive: false), rigs['router']],
             link_args: ['-Wl,--wrap=rte_eth_rx_queue_setup,--wrap=rte_eth_dev_start',
                         '-Wl,--wrap=rte_eal_remote_launch,--wrap=rte_eal_wait_lcore',
                         '-Wl,--wrap=pthread_mutex_clocklock'],
             dependencies: [weft_private, cmocka, ring_pmd])
endif

# compare.py builds the copy that it runs, for this CPU and with the same flags as its peers.
# This one puts the sources under the project's warnings and lint.
shared_module('wire', 'interpose.c', 'observe.c', 'rx.c', 'traffic.c', 'tx.c', dependencies: dpdk)

executable('l3fwd-idle-stage', 'idle-stage/attach.c',
           objects: l3fwd.extract_all_objects(recursive: false),
           link_args: '-Wl,--wrap=weft_start', dependencies: weft)

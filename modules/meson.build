# The one list of modules. Each NAME stands for the descriptor weft_NAME_module. `help` and
# `config show` follow this order, so a module comes after those that its commands refer to.
# The names that have no folder here are parts of the core, in lib/.
modules = [
  'journal',
  'port',
  'bond',
  'bridge',
  'vlan',
  'vrf',
  'vxlan',
  'iface',
  'membership',
  'ip',
  'ra',
  'rpf',
  'mirror',
  'qdisc',
  'police',
  'sched',
  'flow',
  'conntrack',
  'filter',
  'nat',
  'bpf',
  'pipeline',
  'trace',
  'ping',
  'monitor',
  'metrics',
  'cli',
]

fs = import('fs')
foreach name : get_option('disable_modules')
  assert(fs.is_dir(name), 'disable_modules: there is no folder modules/' + name)
endforeach

entries = []
foreach name : modules
  if name not in get_option('disable_modules')
    entries += 'X(@0@)'.format(name)
    if fs.is_dir(name)
      subdir(name)
    endif
  endif
endforeach
configure_file(output: 'module_list.h', configuration: {'WEFT_MODULES(X)': ' '.join(entries)})

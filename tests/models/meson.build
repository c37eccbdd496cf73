# Preloaded into a program, these stand in for VFIO and four NICs. See README.md.
if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

devices = static_library('devices',
  'cable.c', 'decode.c', 'dma.c', 'filter.c', 'frame.c', 'intel.c', 'nic.c',
  'ixgbe/device.c', 'ixgbe/rings.c', 'ixgbe/rom.c', 'ixgbe/steer.c', 'ixgbe/vf.c',
  'i40e/admin.c', 'i40e/device.c', 'i40e/rings.c', 'i40e/steer.c',
  'sfc/device.c', 'sfc/mcdi.c', 'sfc/rings.c', 'sfc/steer.c',
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'hidden',
)

shared_module('nic-models', 'trap.c', 'vfio.c',
  c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE'], # both would rename what vfio.c defines
  link_with: devices,
  gnu_symbol_visibility: 'hidden',
)

test('models', executable('test-models', 'test.c', link_with: devices, dependencies: cmocka))

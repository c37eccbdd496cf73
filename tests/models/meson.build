# Preloaded into a program, this stands in for VFIO and three NICs. See README.md.
if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

shared_module('nic-models',
  'cable.c', 'decode.c', 'dma.c', 'filter.c', 'frame.c', 'intel.c', 'nic.c', 'trap.c', 'vfio.c',
  'ixgbe/device.c', 'ixgbe/rings.c', 'ixgbe/rom.c', 'ixgbe/steer.c',
  'i40e/admin.c', 'i40e/device.c', 'i40e/rings.c', 'i40e/steer.c',
  'sfc/device.c', 'sfc/mcdi.c', 'sfc/rings.c', 'sfc/steer.c',
  c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE'], # both would rename what vfio.c defines
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'hidden',
)

test('models', executable('test-models', 'test.c', 'decode.c', 'frame.c', dependencies: cmocka))

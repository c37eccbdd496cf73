sources += files(
  'drivers.c', 'intel.c', 'generic/generic.c', 'i40e/i40e.c', 'ixgbe/ixgbe.c', 'sfc/sfc.c',
  'virtual/af_packet.c', 'virtual/af_xdp.c', 'virtual/kernel.c', 'virtual/memif.c',
  'virtual/memory.c', 'virtual/pcap.c', 'virtual/tap.c', 'virtual/virtio.c',
)

sources += files(
  'drivers.c', 'intel.c', 'ena/ena.c', 'generic/generic.c', 'i40e/i40e.c', 'iavf/iavf.c',
  'ice/ice.c', 'ixgbe/ixgbe.c', 'ixgbe/ixgbevf.c', 'mlx5/mlx5.c', 'sfc/sfc.c', 'virtio/virtio.c',
  'vmxnet3/vmxnet3.c',
  'virtual/af_packet.c', 'virtual/af_xdp.c', 'virtual/kernel.c', 'virtual/memif.c',
  'virtual/memory.c', 'virtual/pcap.c', 'virtual/tap.c', 'virtual/virtio.c',
  'virtual/af_xdp_leaks.c', 'virtual/descriptors.c', 'virtual/mac.c', 'virtual/memif_listener.c',
  'virtual/memif_peer.c', 'virtual/memif_socket.c', 'virtual/unix.c',
)

#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It mounts the host's files, read-only, and then runs in them each
# script that the host names on the second serial port.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /host
mount -t devtmpfs dev /dev
for module in /modules/*; do
	insmod "$module"
done
# shellcheck source=/dev/null
. /settings

mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose host /host
mount -t tmpfs run /host/run
cd /host/run
mkdir source build kernel work
# Bound here, they are in reach of any user and survive the covering of /tmp.
mount --bind "/host$SOURCE" source
mount --bind "/host$BUILD" build
mount --bind "/host$KERNEL" kernel
mount -t 9p -o trans=virtio,version=9p2000.L work work
mount -t tmpfs tmp /host/tmp
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount --bind /dev /host/dev

# The EAL loads every plugin that it finds, which would take most of a minute.
for plugins in /host/usr/lib/*/dpdk/pmds-*; do
	mkdir /plugins
	for name in bus_pci bus_vdev mempool_ring mempool_stack net_null net_virtio net_vmxnet3; do
		cp -a "$plugins/librte_$name".so* /plugins
	done
	mount --bind /plugins "$plugins"
done

export PATH=/usr/sbin:/usr/bin:/sbin:/bin:"$PATH"
PATH=/run/build/apps:/run/build/usertools:/run/source/usertools:$PATH
export MODPROBE_OPTIONS='-d /run/kernel'
exec </dev/ttyS1 >/dev/ttyS1
stty raw -echo
set +e
echo booted
# The loop runs in a child, which inherits no orphans. When an orphan ends, SIGCHLD makes BusyBox's
# `read` start again and forget the part of the line that it has read.
(
	while read -r job; do
		chroot /host /bin/sh "$job.sh" </dev/null >"/host$job.out" 2>"/host$job.err"
		echo "$job $?"
	done
)
exit

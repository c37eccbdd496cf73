#!/bin/sh
# frr.sh CONFIG: runs zebra and bgpd as root. Start it in new mount and PID namespaces, where it
# covers FRR's folders. FRR insists that its user is in the group frrvty, so root is put there.
set -e
config=$(cat "$1")
groups=$(sed 's/^frrvty:.*/frrvty:x:0:root/' /etc/group)
for folder in /run /var/tmp /etc/frr; do
	mount -t tmpfs frr $folder
done
mkdir /run/frr
touch /etc/frr/vtysh.conf
echo "$config" >/etc/frr/frr.conf
echo "$groups" >/run/group
mount --bind /run/group /etc/group
daemons="zebra bgpd"
# In FRR 10, zebra gets the settings of interfaces from mgmtd.
[ ! -x /usr/lib/frr/mgmtd ] || daemons="mgmtd $daemons"
for daemon in $daemons; do
	"/usr/lib/frr/$daemon" --user root --group root --vty_port 0 \
		--limit-fds 1000 --log stdout --log-level warnings &
	until [ -S "/run/frr/$daemon.vty" ]; do
		kill -0 $!
		sleep 0.1
	done
done
vtysh --boot
echo configured
wait

#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Routes between two Linux hosts on tap ports. Needs no NIC and no hugepages.
#
# It all happens in private network, mount and process namespaces. However this script ends, the
# kernel removes them with all that is in them.
set -euo pipefail

self=$(realpath "$0")
build=${WEFT_BUILD:-$(dirname "$(dirname "$self")")/build}
PATH+=:/usr/sbin:/sbin

if [[ ${1-} != --inside ]]; then
	private=(unshare --net --mount --pid --mount-proc --kill-child)
	if ((EUID != 0)); then
		private+=(--map-root-user)
		if ! "${private[@]}" test -w /dev/net/tun 2>/dev/null; then
			echo "This user cannot make namespaces and taps, so the demo needs sudo." >&2
			exec sudo WEFT_BUILD="$build" "$self"
		fi
	fi
	setpriv --pdeathsig KILL "${private[@]}" "$self" --inside &
	wait $!
	exit
fi
if (($$ != 1)); then
	echo "demo.sh takes no arguments" >&2
	exit 2
fi

cd "$build/apps"
mount -t tmpfs demo /run
export RUNTIME_DIRECTORY=/run TMPDIR=/run

heading() {
	printf '\n== %s\n' "$*"
}

# on HOST COMMAND...
on() {
	nsenter --net="/run/$1" "${@:2}"
}

# show HOST COMMAND...
show() {
	printf '\n%s$ %s\n' "$1" "${*:2}"
	on "$1" timeout 60 "${@:2}"
}

ctl() {
	printf '\nrouter$ weftctl %s\n' "$*"
	./weftctl --socket /run/weft.sock "$@"
}

# await PID FILE PATTERN: until the process has written a matching line to the file.
await() {
	for _ in {1..1200}; do
		grep -qs "$3" "$2" && return
		kill -0 "$1" 2>/dev/null || break
		sleep 0.05
	done
	cat "$2" >&2
	echo "demo.sh: waited in vain for '$3'" >&2
	exit 1
}

# add_host NAME N: a host on the tap NAME, in the subnets of port N.
add_host() {
	touch "/run/$1"
	unshare --net="/run/$1" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
	# Linux would otherwise leave some of traceroute's probes unanswered.
	on "$1" sh -c 'cd /proc/sys/net; echo 0 | tee ipv4/icmp_ratemask ipv6/icmp/ratelimit' >/dev/null
	ip link set "$1" netns "/run/$1"
	on "$1" ip -batch - <<-EOF
		link set lo up
		link set $1 address 02:00:00:00:0a:0$2 up
		address add 198.18.$2.2/24 dev $1
		address add 2001:2:0:$2::2/64 dev $1 nodad
		route add default via 198.18.$2.1
		route add default via 2001:2:0:$2::1
	EOF
}

heading "alice (198.18.0.2) -- p0 [weft-l3fwd] p1 -- bob (198.18.1.2)"
tee /run/router.conf <<EOF
port add p0 net_tap0,iface=alice
port add p1 net_tap1,iface=bob
address add 198.18.0.1/24 dev p0
address add 2001:2::1/64 dev p0
address add 198.18.1.1/24 dev p1
address add 2001:2:0:1::1/64 dev p1
EOF
cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
eal=(--lcores "0@($cpus)" --no-pci --no-huge --no-shconf -m 512)
./weft-l3fwd "${eal[@]}" -- -f /run/router.conf --socket /run/weft.sock >/run/router.log 2>&1 &
router=$!
await $router /run/router.log '^ready$'
add_host alice 0
add_host bob 1

for bob in 198.18.1.2 2001:2:0:1::2; do
	heading "To $bob"
	show alice ping -n -c 3 -i 0.2 -w 30 "$bob"
	show alice traceroute -n -N 1 "$bob"
	on bob iperf3 --server --one-off --forceflush >"/run/iperf-$bob" &
	await $! "/run/iperf-$bob" listening
	show alice iperf3 --client "$bob" --time 1 --interval 0
done

heading "NAT: bob now sees alice's pings come from the router"
ctl nat add masquerade dev p1 src 198.18.0.0/24
ctl trace add 1 icmp and src host 198.18.0.2
show alice ping -n -c 1 -w 30 198.18.1.2
ctl trace show
ctl conntrack show
ctl trace del

heading "From the router itself"
ctl ping 198.18.1.2 count 2 interval 0.2 timeout 30

heading "What the router saw"
ctl neighbor show
ctl stage show
ctl stats show
echo
echo "The drops are traceroute's probes, and the IPv6 messages of hosts whose links come up."

kill $router
wait $router || { cat /run/router.log >&2 && exit 1; }

heading "A moment of RFC 2544, over memif (for more: usertools/rfc2544.sh)"
WEFT_BUILD=$build "$(dirname "$self")/rfc2544.sh" --no-build --tests throughput,latency \
	--sizes 64 --line-rate 1gbit --duration 0.25 --resolution 10
heading "Done. To run your own router: usertools/run.sh --help"

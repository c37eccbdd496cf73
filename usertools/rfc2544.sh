#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rfc2544.sh [--no-build] [OPTION]...: tests weft-l3fwd with weft-rfc2544, over memif.
# The options are the tester's; the default is --quick. Needs no NIC, hugepages or privileges.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
build=${WEFT_BUILD:-$root/build}

if [[ ${1-} == --no-build ]]; then
	shift
else
	"$root/usertools/build.sh"
fi
(($#)) || set -- --quick

# The router gets the last CPU to itself, and the tester up to four of the others.
cpus=()
IFS=, read -ra ranges < <(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
for range in "${ranges[@]}"; do
	mapfile -t -O ${#cpus[@]} cpus < <(seq "${range%-*}" "${range#*-}")
done
((${#cpus[@]} > 1)) || echo "With one CPU for both programs, the results will be poor." >&2
lcores=0@${cpus[0]}
for ((lcore = 1; lcore < 4 && lcore < ${#cpus[@]} - 1; lcore++)); do
	lcores+=,$lcore@${cpus[lcore]}
done

work=$(mktemp -d)
router=
trap '[[ -z $router ]] || { kill $router && wait $router; } 2>/dev/null || :; rm -rf "$work"' EXIT
export RUNTIME_DIRECTORY=$work
eal=(--no-pci --no-huge --no-shconf --no-telemetry -m 512
	--log-level warning --log-level pmd.net.memif:error)
link=socket=$work/memif,socket-abstract=no

cat >"$work/router.conf" <<EOF
port add left net_memif0,role=server,id=0,$link mtu 9000
port add right net_memif1,role=server,id=1,$link mtu 9000
address add 198.18.0.1/24 dev left
address add 198.19.0.1/24 dev right
address add 2001:2::1/64 dev left
address add 2001:2:0:1::1/64 dev right
EOF
# In a process group of its own, so that Ctrl-C reaches the tester alone.
set -m
setpriv --pdeathsig TERM "$build/apps/weft-l3fwd" "${eal[@]}" --lcores "0@${cpus[-1]}" -- \
	-f "$work/router.conf" --socket "$work/control" >"$work/router.log" 2>&1 &
router=$!
set +m
for ((tries = 1200; ; tries--)); do
	! grep -qsx ready "$work/router.log" || break
	if ((!tries)) || ! kill -0 $router 2>/dev/null; then
		cat "$work/router.log" >&2
		echo "rfc2544.sh: weft-l3fwd did not start" >&2
		exit 1
	fi
	sleep 0.05
done

# DPDK's memif is not safe to poll while its peer leaves.
export WEFTCTL=$build/apps/weftctl
# shellcheck disable=SC2016
down='for port in left right; do
	"$WEFTCTL" --socket "$RUNTIME_DIRECTORY/control" port set $port down; done'
status=0
setpriv --pdeathsig TERM "$build/apps/weft-rfc2544" "${eal[@]}" --lcores "$lcores" -- \
	--left "net_memif0,id=0,rsize=13,$link" --right "net_memif1,id=1,rsize=13,$link" \
	--title "weft-l3fwd on one core, over memif" --close-command "$down" "$@" || status=$?

kill $router 2>/dev/null || :
if ! wait $router; then
	cat "$work/router.log" >&2
	echo "rfc2544.sh: weft-l3fwd failed" >&2
	status=1
fi
router=
exit $status

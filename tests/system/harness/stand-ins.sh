# shellcheck shell=bash
# What the manual's samples find in place of a reader's machine. test_manual.py sources this in
# private namespaces, and sets ROOT, BUILD, CPUS, MODELS, LEFT and RIGHT.
set -Eeuo pipefail
sample="the setting"
trap 'echo "$sample: failed: ${FUNCNAME[*]-} $BASH_COMMAND" >&2' ERR
mount -t tmpfs manual /run
mkdir /run/bird

# A sample may run these programs and no others, so that a new one cannot change the machine.
tools=" bird birdc cat clang cp dnsmasq grep ip keepalived ping pkg-config sleep sysctl vtysh "
system=$PATH
# shellcheck disable=SC2123
PATH=/nowhere
real() { PATH=$system command "$@"; }
command_not_found_handle() {
	[[ $tools == *" $1 "* ]] && PATH=$system exec "$@"
	echo "$1 has no stand-in, and is not among the tools" >&2
	return 127
}

# Parts the arguments into `eal` and `own`. The lcores float, and need no hugepages.
part() {
	eal=(--no-huge --no-shconf -m 512) own=("$@")
	[[ " $* " == *" -- "* ]] || set -- -l 0 -- "$@"
	while (($#)); do
		case $1 in
		--) own=("${@:2}") && return ;;
		-l) eal+=(--lcores "($2)@($CPUS)") && shift 2 ;;
		*) eal+=("$1") && shift ;;
		esac
	done
}

router=
stop_router() {
	[[ $router ]] || return 0
	kill "$router"
	local status=0
	wait "$router" || status=$?
	cat /run/router.log >&2
	router=
	return $status
}

# It runs on modelled NICs, as if in another terminal, until the next one starts.
weft-l3fwd() {
	if [[ " $* " == *" --check "* ]]; then
		"$BUILD/apps/weft-l3fwd" "$@"
		return
	fi
	stop_router
	part "$@"
	: >/run/router.log
	LD_PRELOAD=$MODELS "$BUILD/apps/weft-l3fwd" "${eal[@]}" -- "${own[@]}" &>/run/router.log &
	router=$!
	until grep -qx ready /run/router.log; do
		kill -0 $router || { cat /run/router.log >&2 && false; }
		sleep 0.05
	done
}

weftctl() {
	[[ $* != top ]] || set -- top interval 0.1 count 1
	[[ $1 != ping ]] || set -- "$@" timeout 30
	"$BUILD/apps/weftctl" "$@"
}

# The tester's NICs are veths to a Linux router. Status 3 only says that the machine was slow.
brief=(--sizes=64 --duration=0.05 --line-rate=1mbit --resolution=50 --repeats=1 --drain=0.05)
weft-rfc2544() {
	if [[ " $* " == *" --load "* ]]; then
		"$BUILD/apps/weft-rfc2544" "$@" || (($? == 3))
		return
	fi
	set -- "${@/#$LEFT/net_af_packet0,iface=to-left}"
	part "${@/#$RIGHT/net_af_packet1,iface=to-right}"
	"$BUILD/apps/weft-rfc2544" --no-pci "${eal[@]}" -- "${own[@]}" "${brief[@]}"
}

weft-setup() { real /usr/bin/python3 -B "$ROOT/tests/system/mock_machine.py" machine.pickle "$@"; }

# The library of a sanitized build needs a runtime that this compiler does not link.
cc() { real cc -Werror -Wl,--allow-shlib-undefined "$@"; }
tshark() { real tshark "$@" 2>/dev/null; } # which warns root at each start
sudo() { "$@"; }

build/apps/weftctl() { weftctl "$@"; }
build/apps/weft-rfc2544() { weft-rfc2544 "$@"; }
usertools/run.sh() { weft-l3fwd "$@"; }
usertools/weft-setup() { weft-setup "$@"; }
usertools/rfc2544.sh() {
	WEFT_BUILD=$BUILD real "$ROOT/usertools/rfc2544.sh" --no-build "$@" "${brief[@]}"
}

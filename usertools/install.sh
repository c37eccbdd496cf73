#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# install.sh GROUP...: installs what is missing of those groups of packages.txt.
set -euo pipefail

list=$(dirname "$0")/packages.txt
policy=/usr/sbin/policy-rc.d

fail() {
	echo "install.sh: $*" >&2
	exit 1
}

packages_of() {
	awk -v group="[$1]" '/^\[/ { inside = $1 == group; next } inside && /^[a-z0-9]/' "$list"
}

groups=$(sed -n 's/^\[\(.*\)\]$/\1/p' "$list" | xargs)
(($#)) || fail "name one or more groups: $groups"
wanted=()
for group; do
	[[ " $groups " == *" $group "* ]] || fail "no group '$group'; there are: $groups"
	mapfile -t -O "${#wanted[@]}" wanted < <(packages_of "$group")
done

if ! command -v dpkg-query >/dev/null; then
	echo "install.sh: not a Debian system; going on as if it had: ${wanted[*]}" >&2
	exit
fi
missing=()
for package in "${wanted[@]}"; do
	status=$(dpkg-query --show --showformat '${db:Status-Abbrev}' "$package" 2>/dev/null || true)
	[[ $status == *[ih]i\ * ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

if ((EUID != 0)); then
	command -v sudo >/dev/null || fail "sudo is missing; as root, run: apt-get install ${missing[*]}"
	exec sudo "$0" "$@"
fi

# Debian's way to keep packages from starting daemons. A policy that the site has set stands.
if [[ ! -e $policy ]]; then
	trap 'rm -f "$policy"' EXIT
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod +x "$policy"
fi
echo "Installing ${missing[*]}" >&2
export DEBIAN_FRONTEND=noninteractive
apt=(apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o Dpkg::Use-Pty=0)
# One broken source among many is no reason to stop: the install decides.
"${apt[@]}" update >&2 || true
"${apt[@]}" install --no-install-recommends "${missing[@]}" </dev/null >/dev/null

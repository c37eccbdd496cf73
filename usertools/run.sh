#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing and builds. Then runs weft-l3fwd with the arguments, or else the demo.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
build=${WEFT_BUILD:-$root/build}

if (($#)); then
	"$root/usertools/install.sh" build
else
	"$root/usertools/install.sh" build demo
fi
# Stdout is the router's alone.
[[ -e $build/build.ninja ]] || meson setup "$build" "$root" >&2
ninja -C "$build" apps/weft-l3fwd apps/weftctl apps/weft-rfc2544 >&2

(($#)) || exec "$root/usertools/demo.sh"
exec "$build/apps/weft-l3fwd" "$@"

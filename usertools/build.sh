#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing, and builds all that `meson install` needs. It prints only to stderr.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
build=${WEFT_BUILD:-$root/build}
exec >&2

"$root/usertools/install.sh" build

# Files of root's in a user's checkout would fail that user's next build.
as_owner=()
owner=$(stat --format %u "$build" 2>/dev/null || stat --format %u "$root")
((EUID != 0 || owner == 0 || owner != ${SUDO_UID:-0})) || as_owner=(sudo --user "#$owner")

[[ -e $build/build.ninja ]] || "${as_owner[@]}" meson setup "$build" "$root"
"${as_owner[@]}" ninja -C "$build" libraries apps/weft-l3fwd apps/weftctl apps/weft-rfc2544 \
	usertools/weft-selftest

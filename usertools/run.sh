#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing and builds. Then runs weft-l3fwd with the arguments, or else the demo.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
build=${WEFT_BUILD:-$root/build}

(($#)) || "$root/usertools/install.sh" build demo
"$root/usertools/build.sh"

(($#)) || exec "$root/usertools/demo.sh"
exec "$build/apps/weft-l3fwd" "$@"

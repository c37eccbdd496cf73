#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Installs what is missing, builds, and runs the unit tests and the system tests that are not slow.
# A first argument of --no-unit leaves the unit tests out. The other arguments go to pytest.
set -euo pipefail

cd "$(dirname "$(realpath "$0")")/.."
build=${WEFT_BUILD:-build}
reports=("$build/meson-logs/testlog.junit.xml" "$build/meson-logs/system.junit.xml")

usertools/install.sh build demo test
if [[ -e $build/build.ninja ]]; then
	meson configure "$build" -Dtests=enabled
else
	meson setup "$build" -Dtests=enabled
fi
ninja -C "$build"

# AF_XDP, and rings above the limit on locked memory, are refused in a user namespace.
as_root=()
if ((EUID != 0)) && command -v sudo >/dev/null; then
	as_root=(sudo "--preserve-env=WEFT_BUILD,WEFT_TABLES,ASAN_OPTIONS,UBSAN_OPTIONS")
fi

rm -f "${reports[@]}"
status=0
if [[ ${1:-} == --no-unit ]]; then
	shift
	unset 'reports[0]'
else
	meson test -C "$build" --no-rebuild --print-errorlogs || status=1
fi
# A system test waits for the kernel about as long as it computes, so each CPU runs two.
"${as_root[@]}" env PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -q \
	-m "not (slow or soak or install or guest)" --numprocesses $((2 * $(nproc))) --maxprocesses 8 \
	--dist loadfile --junitxml "${reports[1]}" "$@" || status=1

/usr/bin/python3 - "${reports[@]}" <<'EOF' || status=1
import sys
from xml.etree import ElementTree

# A test that was skipped has shown nothing, so it counts as failed.
failed = [any(part.tag in ("failure", "error", "skipped") for part in case)
          for report in sys.argv[1:] for case in ElementTree.parse(report).iter("testcase")]
print(f"{failed.count(False)} passed, {failed.count(True)} failed")
sys.exit(any(failed))
EOF
exit $status

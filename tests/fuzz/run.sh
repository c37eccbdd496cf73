#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# run.sh [TARGET]... [-LIBFUZZER_OPTION]...: fuzzes the targets, or all, in WEFT_BUILD or build-asan/.
# With no option it is a brief run from the seeds alone. Given options, such as -max_total_time=600,
# it goes on from the corpus of earlier runs. Inputs that fail are saved in BUILD/fuzz/.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=$(realpath -m "${WEFT_BUILD:-$here/../../build-asan}")
targets=() options=()
for word; do
	if [[ $word == -* ]]; then options+=("$word"); else targets+=("$word"); fi
done
if ((!${#targets[@]})); then
	mapfile -t targets < <(ls "$here/seeds")
fi

# Filling the usual quarantine would take all of a brief run.
export ASAN_OPTIONS=quarantine_size_mb=16 UBSAN_OPTIONS=print_stacktrace=1
status=0
for target in "${targets[@]}"; do
	program=$build/tests/fuzz/fuzz-$target corpus=$build/fuzz/$target given=("${options[@]}")
	if [[ ! -x $program ]]; then
		echo "there is no $program; .ci/sanitize builds it" >&2
		exit 2
	fi
	if ((!${#options[@]})); then
		corpus+=-brief given=(-seed=1 -max_total_time=5)
		rm -rf "$corpus"
	fi
	mkdir -p "$corpus"
	if unshare --map-root-user --net "$program" -artifact_prefix="$build/fuzz/$target-" \
		-max_len=1024 -timeout=120 -rss_limit_mb=4096 -print_final_stats=1 "${given[@]}" \
		"$corpus" "$here/seeds/$target" &>"$corpus.log"; then
		echo "$target: $(grep '^Done' "$corpus.log")"
	else
		grep -avE '^#[0-9]|NEW_FUNC' "$corpus.log" | tail -n 45
		echo "$target: FAILED; the whole log is $corpus.log"
		status=1
	fi
done
exit $status

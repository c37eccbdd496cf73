# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Completion for the programs that take options. The words come from their own --help.

_weft_options() {
	local current=${COMP_WORDS[COMP_CWORD]} offers
	local -a program=("${COMP_WORDS[0]}")

	if [[ ${program[0]} == *weft-setup ]]; then
		((COMP_CWORD == 1)) || program+=("${COMP_WORDS[1]}")
	fi
	if [[ $current == -* ]]; then
		offers=$("${program[@]}" --help 2>/dev/null | grep -o -e '--[a-z][a-z0-9_-]*[a-z0-9]\b' |
			sed '/^--left/ { p; s/left/right/ }' | sort -u)
	elif [[ ${program[*]} == *weft-setup ]]; then
		offers=$("${program[@]}" --help | sed -n 's/^    \([a-z][a-z]*\).*/\1/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${offers-}" -- "$current")
}

complete -o default -F _weft_options weft-l3fwd weft-rfc2544 weft-setup

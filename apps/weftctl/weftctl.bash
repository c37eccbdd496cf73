# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Completion for weftctl. The words come from its own tables, and the names from the router.

_weftctl_names() { # NOUN WEFTCTL...
	"${@:2}" --json "$1" show 2>/dev/null | grep -o '{"name": "[[:alnum:]._-]*"' | cut -d'"' -f4
}

_weftctl() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local -a weftctl=("${COMP_WORDS[0]}") words=() offers=()
	local i offer

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-s | --socket) weftctl+=(--socket "${COMP_WORDS[++i]}") ;;
		-f | --file) ((++i)) ;;
		-*) ;;
		*) words+=("${COMP_WORDS[i]}") ;;
		esac
	done

	if [[ $previous =~ ^(-s|--socket|-f|--file)$ ]]; then
		offers=(FILE)
	elif [[ $current == -* ]]; then
		offers=(--socket --json --file --help --version)
	elif [[ ${words[0]-} == top ]]; then
		offers=(interval count)
	else
		[[ ${words[0]-} == help ]] && words=("${words[@]:1}")
		mapfile -t offers < <("${weftctl[@]}" -- help complete "${words[@]}" 2>/dev/null)
		((${#words[@]})) || offers+=(top)
	fi

	for offer in "${offers[@]}"; do
		case $offer in
		FILE*)
			compopt -o default 2>/dev/null
			continue
			;;
		PORT) offer=$(_weftctl_names port "${weftctl[@]}") ;;
		DEV) offer=$(_weftctl_names interface "${weftctl[@]}") ;;
		NAME)
			if [[ $previous == vrf ]]; then
				offer=$(_weftctl_names vrf "${weftctl[@]}")
			elif [[ $previous == master ]]; then
				offer=$(for i in vrf bond bridge; do _weftctl_names $i "${weftctl[@]}"; done)
			elif [[ $previous =~ ^(del|show)$ && ${words[0]} =~ ^(vlan|vrf|bond|bridge|vxlan)$ ]]; then
				offer=$(_weftctl_names "${words[0]}" "${weftctl[@]}")
			else
				continue
			fi
			;;
		[[:upper:]]*) continue ;;
		esac
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$offer" -- "$current")
	done
}

complete -F _weftctl weftctl

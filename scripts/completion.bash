# Bash completion for opar. Commands, options and formats come from what --help prints.

_opar_words() {
	local previous=$1 command=$2
	case $previous in
	--format | -f) "${COMP_WORDS[0]}" "$command" --help | sed -n '/^Formats:/,$s/^  \([a-z]\+\) .*/\1/p' ;;
	--by | -b) echo function line file object address thread process cpu host ;;
	--sort | -s) echo self total name ;;
	--tree) echo top-down bottom-up ;;
	--call-graph) [[ $command != record ]] || echo dwarf fp none ;;
	esac
}

_opar() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words
	if ((COMP_CWORD == 1)); then
		words=$("${COMP_WORDS[0]}" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')
	elif [[ $current == -* ]]; then
		words=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	else
		words=$(_opar_words "$previous" "${COMP_WORDS[1]}" 2>/dev/null)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# Where no word fits, file names are offered.
complete -o default -F _opar opar

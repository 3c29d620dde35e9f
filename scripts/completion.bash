# Bash completion for opar. Commands, options and their values come from the program itself.

_opar_commands() {
	"$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p'
}

# Usage: _opar_options PROGRAM COMMAND
_opar_options() {
	"$1" "$2" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
}

# Usage: _opar_values PROGRAM COMMAND OPTION
# An option with a few values lists them when it refuses one. --help stops any that does not.
_opar_values() {
	local option=$3
	if [[ $option == -? ]]; then
		option=$("$1" "$2" --help | sed -n "s/^  $option, \\(--[a-z-]*\\).*/\\1/p")
	fi
	[[ $option != --?* ]] ||
		"$1" "$2" "$option=?" --help 2>&1 | sed -n "s/.*'?' is not one of //p" | tr -d ,
}

_opar() {
	local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} words='' i
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if ((i + 1 == COMP_CWORD)) && [[ $command =~ ^(record|count|top)$ && $current != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		fi
		return
	done
	# Bash makes three words of --option=value.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		words="$(_opar_commands "$program") --help --version"
	elif [[ $current == -* ]]; then
		words=$(_opar_options "$program" "$command")
	elif [[ $previous =~ ^-[a-zA-Z-]+$ ]]; then
		words=$(_opar_values "$program" "$command" "$previous")
	fi 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# Where no word fits, file names are offered.
complete -o default -F _opar opar

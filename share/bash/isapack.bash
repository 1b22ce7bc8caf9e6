# Completion of isapack for bash. Files are left to bash's default.

_isapack() {
  local current=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words
  local common='--output --strict --no-audit --quiet --help'
  if ((COMP_CWORD == 1)); then
    words='exe wheel extract --version --help'
  elif [[ $option == --mode ]]; then
    words='auto exec in-place'
  elif [[ $option =~ ^(=|-o|--output|--level|--from-baseline)$ || $current == = ]]; then
    return
  elif [[ $current == -* ]]; then
    case ${COMP_WORDS[1]} in
      exe) words="$common --mode --level" ;;
      wheel) words="$common --from-baseline" ;;
      *) words='--output --help' ;;
    esac
  elif [[ ${COMP_WORDS[1]} != extract ]]; then
    words='x86-64= x86-64-v2= x86-64-v3= x86-64-v4= aarch64='
    compopt -o nospace 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _isapack isapack

# Completion of isacheck for bash. Files are left to bash's default.

_isacheck() {
  local current=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words at
  # bash makes three words of --cpu=NAME.
  [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current == = ]] && current=
  local options='--cpu --json --strict --accept --os --matrix --list-cpus --version --help' is_run=
  if [[ ${COMP_WORDS[1]} =~ ^(run|tune)$ && $COMP_CWORD -gt 1 ]]; then
    options='--cpu --engine --keep-going --json --quiet --help --' is_run=1
    [[ ${COMP_WORDS[1]} == run ]] || options='--output --rounds --json --help --'
    for ((at = 2; at < COMP_CWORD; at++)); do
      [[ ${COMP_WORDS[at]} == -- ]] || continue
      if declare -F _command_offset >/dev/null; then
        _command_offset $((at + 1))
      elif ((at + 1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
      fi
      return
    done
  fi
  if [[ $option == --cpu ]]; then
    words="native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 aarch64
      $("$1" --list-cpus 2>/dev/null | awk '{$2 = ""; print}')"
  elif [[ $option == --engine ]]; then
    words='auto ptrace qemu'
  elif [[ $option == --os ]]; then
    words='linux windows macos'
  elif [[ $option =~ ^(--accept|-o|--output|--rounds)$ || ${COMP_WORDS[1]}$option == run--json ]]; then
    return
  elif [[ $current == -* || $is_run ]]; then
    words=$options
  elif ((COMP_CWORD == 1)) && [[ $current ]]; then
    words='run tune'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ $option == --cpu || $words == 'run tune' ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}

complete -o default -F _isacheck isacheck

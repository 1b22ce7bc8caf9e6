# Completion of isacc for bash. Files are left to bash's default.

_isacc() {
  local current=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} at
  local with_value='--isas --set --plan --from --for --keep --hold --only --observe --exports
    --allow-shared --allow-wide --jobs --launcher --clang-cl --depend --work-dir --run-as'
  local options="$with_value --whole-program --no-cmake-pch --list-features --print-isas --version
    --help"
  # The first word that belongs to no option is the compiler. bash splits words at '='.
  for ((at = 1; at < COMP_CWORD; at++)); do
    if [[ " $with_value " == *[[:space:]]"${COMP_WORDS[at]}"[[:space:]]* ]]; then
      [[ ${COMP_WORDS[at + 1]} == = ]] || ((at++))
    elif [[ ${COMP_WORDS[at]} == = ]]; then
      ((at++))
    elif [[ ${COMP_WORDS[at]} != [-@]* ]]; then
      declare -F _command_offset >/dev/null && _command_offset "$at"
      return
    fi
  done
  if [[ $option =~ ^--(isas|from|for|run-as)$ ]]; then
    local last=${current##*[,+]} words='x86-64 x86-64-v2 x86-64-v3 x86-64-v4 aarch64'
    local before=${current%"$last"}
    words+=" $(isacheck --list-cpus 2>/dev/null | awk '{$2 = ""; print}')"
    [[ $option == --isas && -z $before ]] && words+=' auto'
    [[ $before == *+ ]] && words=$("$1" --list-features 2>/dev/null | awk '/^  [a-z]/ {print $1}')
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "$last")
    compopt -o nospace 2>/dev/null
  elif ((at > COMP_CWORD)); then
    return
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -c -- "$current")
  fi
}

complete -o default -F _isacc isacc

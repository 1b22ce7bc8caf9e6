function __isacc_isas
    set -l before (string replace -r -- '[^,+]*$' '' (commandline -ct))
    set -l names x86-64 x86-64-v2 x86-64-v3 x86-64-v4 aarch64
    if command -q isacheck
        set -a names (isacheck --list-cpus | awk '{for (at = 1; at <= NF; at++) if (at != 2) print $at}')
    end
    if string match -q -- '*+' $before
        set names (isacc --list-features | awk '/^  [a-z]/ {print $1}')
    end
    printf '%s\n' "$before"$names
end

complete -c isacc -l isas -x -a 'auto (__isacc_isas)' -d 'The ISAs, lowest first'
complete -c isacc -l set -x -d 'The set that the sources belong to'
complete -c isacc -l from -x -a '(__isacc_isas)' -d 'Compile only for ISAs that include this one'
complete -c isacc -l for -x -a '(__isacc_isas)' -d 'Add a flag for the ISAs that include one'
complete -c isacc -l keep -r -d 'Compile these sources once, flags untouched'
complete -c isacc -l hold -r -d 'Compile these sources for the baseline alone'
complete -c isacc -l only -r -d 'Dispatch these sources, and hold the others'
complete -c isacc -l observe -r -d 'As --keep, but warn of what these sources share with a set'
complete -c isacc -l exports -r -d 'Warn of ISA-dependent declarations in this header or folder'
complete -c isacc -l allow-shared -x -d 'Promise that no value of these declarations leaves the set'
complete -c isacc -l allow-wide -x -d 'Let these functions pass wide vectors out of the set'
complete -c isacc -l whole-program -d 'Promise that every source is dispatched'
complete -c isacc -l no-cmake-pch -d 'Read the text of the precompiled header of CMake'
complete -c isacc -l jobs -x -d 'Compile at most so many variants at once'
complete -c isacc -l launcher -x -a '(__fish_complete_command)' -d 'Put a word before the compiler'
complete -c isacc -l clang-cl -x -a '(__fish_complete_command)' -d 'Compile the variants with this in place of cl'
complete -c isacc -l plan -r -d 'Dispatch only what this plan lists'
complete -c isacc -l depend -r -d 'Add a file to the dependency file'
complete -c isacc -l work-dir -x -a '(__fish_complete_directories)' -d 'Keep the cache in this folder'
complete -c isacc -l list-features -d 'List the levels and features'
complete -c isacc -l print-isas -d 'Print the canonical names of the ISAs'
complete -c isacc -l run-as -x -a '(__isacc_isas)' -d 'Run a command capped to an ISA'
complete -c isacc -l version -d 'Print the version'
complete -c isacc -l help -d 'Print the usage'
complete -c isacc -n 'not __fish_seen_subcommand_from cc c++ gcc g++ clang clang++ gfortran' -a 'cc c++ gcc g++ clang clang++ gfortran' -d Compiler

function __isacheck_cpus
    string split ' ' 'native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 aarch64'
    isacheck --list-cpus | awk '{for (at = 1; at <= NF; at++) if (at != 2) print $at "\t" $2}'
end

function __isacheck_is
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv
end

function __isacheck_program
    set -l words (commandline -opc)
    set -l at (contains -i -- -- $words); or return
    set -e words[1..$at]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c isacheck -n __fish_is_first_arg -a run -d 'Run a program, and explain an illegal instruction'
complete -c isacheck -n __fish_is_first_arg -a tune -d 'Find what gains from each ISA, and write a plan'
complete -c isacheck -n 'not __isacheck_is tune' -l cpu -r -a '(__isacheck_cpus)' -d 'An ISA, a name or a file'
complete -c isacheck -l help -d 'Print the usage'

complete -c isacheck -n 'not __isacheck_is run' -l json -d 'Print JSON'
complete -c isacheck -n 'not __isacheck_is run tune' -l strict -d 'Fail on the verdict review too'
complete -c isacheck -n 'not __isacheck_is run tune' -l os -x -a 'linux windows macos' -d 'Judge only the files for this system'
complete -c isacheck -n 'not __isacheck_is run tune' -l accept -r -d 'Globs of functions whose review does not fail'
complete -c isacheck -n 'not __isacheck_is run tune' -l matrix -d 'Print one table of the files against the levels'
complete -c isacheck -n 'not __isacheck_is run tune' -l list-cpus -d 'List the names of CPUs'
complete -c isacheck -n 'not __isacheck_is run tune' -l version -d 'Print the version'

complete -c isacheck -n '__isacheck_is run' -l engine -x -a 'auto ptrace qemu' -d 'How to emulate the CPU'
complete -c isacheck -n '__isacheck_is run' -l keep-going -d 'Let only the faulting process die'
complete -c isacheck -n '__isacheck_is run' -l json -r -d 'Write the outcome to a file'
complete -c isacheck -n '__isacheck_is run' -l quiet -s q -d 'Print nothing unless an instruction is illegal'
complete -c isacheck -n '__isacheck_is run tune' -a '(__isacheck_program)'

complete -c isacheck -n '__isacheck_is tune' -l output -s o -r -d 'Write the plan'
complete -c isacheck -n '__isacheck_is tune' -l rounds -x -d 'Run each ISA this often'

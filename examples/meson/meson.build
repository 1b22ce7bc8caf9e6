# An ordinary Meson project. isakit.ini puts isacc in front of the compiler.
#
#   meson setup --native-file isakit.ini build && meson test -C build
project('bits', 'c', default_options: ['buildtype=release'])

bits = library('bits', 'bits.c')
program = executable('count', 'main.c', link_with: bits)

test('best', program)
test('baseline', program, env: {'ISAKIT_MAX_ISA': 'x86-64'})

"""A user's CMake project, written out and built against an installed isakit."""

import re
import textwrap

from harness import emulated, glibc_levels, run

BEST = glibc_levels()[-1]
CLANG = {"CC": "clang-19", "CXX": "clang++-19"}
# The level that the compiler really builds for, whatever ISAKIT_ISA says.
LEVEL_HEADER = """\
#pragma once
#if defined(__AVX512F__)
#define LEVEL "x86-64-v4"
#elif defined(__AVX2__)
#define LEVEL "x86-64-v3"
#elif defined(__SSE4_2__)
#define LEVEL "x86-64-v2"
#else
#define LEVEL "x86-64"
#endif
"""


def reporter(name, text="LEVEL"):
    """A source, in C or C++, whose one function returns `text`."""
    return (
        '#include "level.h"\n#ifdef __cplusplus\nextern "C"\n#endif\n'
        f"const char* {name}(void) {{ return {text}; }}\n"
    )


def printer(*names):
    """A C program that prints what those functions return."""
    declarations = "".join(f"const char* {name}(void);\n" for name in names)
    calls = "".join(f"  puts({name}());\n" for name in names)
    return f"#include <stdio.h>\n{declarations}int main(void) {{\n{calls}}}\n"


def one_line(text):
    """CMake wraps its messages."""
    return " ".join(text.split())


class Project:
    def __init__(self, folder, prefix):
        self.source, self.binary, self.prefix = folder / "source", folder / "build", prefix
        self.env = dict.fromkeys(["CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"], "")
        self.write({"level.h": LEVEL_HEADER})

    def write(self, files):
        for name, text in files.items():
            (self.source / name).parent.mkdir(parents=True, exist_ok=True)
            (self.source / name).write_text(textwrap.dedent(text))

    def describe(self, body, languages="C", way_in="find_package(isakit REQUIRED)"):
        head = f"cmake_minimum_required(VERSION 3.16)\nproject(user {languages})\n{way_in}\n"
        self.write({"CMakeLists.txt": head + "include_directories(.)\n" + textwrap.dedent(body)})

    def configure(self, *options, generator="Ninja", status=0):
        """Returns CMake's warnings and errors."""
        command = ["cmake", "-S", self.source, "-B", self.binary, "-G", generator, *options]
        done = run(*command, f"-DCMAKE_PREFIX_PATH={self.prefix}", env=self.env, status=status)
        return one_line(done.stderr)

    def build(self, *options, status=0):
        command = ["cmake", "--build", self.binary, *options]
        done = run(*command, env=self.env, status=status, timeout=1100)  # it may build isacc
        return done.stdout + done.stderr

    def make(self, *options, lost=()):
        """Configures and builds, and expects no complaint from either, but for one note on each of
        `lost`: the features that level.h tests and a set's ISAs lack."""
        assert self.configure(*options) == ""
        log = self.build()
        notes = re.findall(r"isacc: note: .* has code for (.*), which no ISA of the set has", log)
        assert sorted(notes) == sorted(lost), log
        assert "warning" not in log and log.count("isacc:") == len(lost), log
        return log

    def output(self, program="main", cap=BEST):
        return run(self.binary / program, env={"ISAKIT_MAX_ISA": cap}).stdout.split()

    def output_on(self, cpu, program="main"):
        return run(*emulated(cpu), self.binary / program).stdout.split()

"""Prints paths for build systems that are not written in Python."""

import argparse

from . import get_cmake_dir, get_include

parser = argparse.ArgumentParser(prog="python -m isakit", description=__doc__)
choice = parser.add_mutually_exclusive_group(required=True)
for flag, path, text in (
    ("--cmake-dir", get_cmake_dir(), "the value for CMake's isakit_DIR"),
    ("--include-dir", get_include(), "the folder that holds <isakit/isakit.h>"),
):
    choice.add_argument(flag, dest="path", action="store_const", const=path, help=text)
print(parser.parse_args().path)

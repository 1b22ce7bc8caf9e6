"""The commands that pip puts on PATH. Each becomes the tool itself."""

from __future__ import annotations

import os
import signal
import sys
from functools import partial
from typing import NoReturn

from . import get_tool


def _is_this_script(path: str) -> bool:
    return os.path.exists(path) and os.path.samefile(path, sys.argv[0])


def _pass_over_links(name: str) -> bool:
    """Moves the folders in which `name` is a link to this script to the end of PATH. isacc does so
    for links to itself, but cannot know this script for its own. True if there are only links."""
    folders = os.get_exec_path()
    links = [each for each in folders if _is_this_script(os.path.join(each, name))]
    others = [each for each in folders if each not in links]
    if links:
        os.environ["PATH"] = os.pathsep.join(others + links)
    return bool(links) and not any(os.access(os.path.join(each, name), os.X_OK) for each in others)


def _become(name: str, words: list[str] | None = None) -> NoReturn:
    if sys.platform == "win32":
        import subprocess  # which a compile elsewhere should not wait for

        try:
            # There exec returns at once, and loses the tool's status.
            sys.exit(subprocess.call([get_tool(name), *sys.argv[1:]]))
        except ValueError as error:
            sys.exit(f"{name}: {error} Run {name} on Linux, where it reads Windows files too.")
    # Python ignores these, and the tool and whatever it runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = get_tool(name)
    os.execv(path, words or [path, *sys.argv[1:]])


def isacc() -> NoReturn:
    if sys.platform == "win32":
        _become("isacc")
    own_name, *words = os.path.basename(sys.argv[0]), *sys.argv[1:]
    is_link = "isacc" not in own_name
    # Which word is the compiler only isacc knows, but no other word names a link to this script.
    for at, word in enumerate([own_name] if is_link else words):
        name = os.path.basename(word)
        if word.startswith("-") or "isacc" in name:
            continue
        if name != word and not _is_this_script(word):
            continue
        if _pass_over_links(name):
            sys.exit(
                f"isacc: it was called as {name!r}, and PATH has no other {name}. "
                "Install that compiler, or put its folder on PATH."
            )
        if not is_link:
            words[at] = name
    _become("isacc", [own_name if is_link else get_tool("isacc"), *words])


isacheck = partial(_become, "isacheck")
isapack = partial(_become, "isapack")

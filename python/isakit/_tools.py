"""The commands that pip puts on PATH. Each becomes the tool itself."""

import os
import signal
import sys
from functools import partial
from typing import NoReturn

from . import get_tool


def _become(name: str) -> NoReturn:
    # Python ignores these, and the tool and whatever it runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = get_tool(name)
    os.execv(path, [path, *sys.argv[1:]])


isacc = partial(_become, "isacc")
isacheck = partial(_become, "isacheck")
isapack = partial(_become, "isapack")

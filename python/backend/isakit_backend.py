"""Builds isakit with scikit-build-core, then has auditwheel give the wheel its manylinux tag."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build

Settings = dict[str, "str | list[str]"]

build_sdist = build.build_sdist
get_requires_for_build_sdist = build.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = build.prepare_metadata_for_build_wheel


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    repair_tools = ["auditwheel>=6", "patchelf"] if sys.platform == "linux" else []
    return [*build.get_requires_for_build_wheel(config_settings), *repair_tools]


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        if "linux" in wheel.name:
            wheel = _repaired(wheel)
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


def _repaired(wheel: Path) -> Path:
    """Where auditwheel is absent or fails, the same wheel: it still suits this system."""
    output = wheel.parent / "repaired"
    command = [sys.executable, "-m", "auditwheel", "repair", "-w", str(output), str(wheel)]
    if subprocess.run(command, check=False).returncode == 0:
        return next(output.glob("*.whl"))
    print(f"isakit: auditwheel failed, so {wheel.name} has no manylinux tag.", file=sys.stderr)
    return wheel

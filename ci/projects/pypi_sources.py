"""Source distributions from PyPI, and the Python environment that builds and tests them."""

import re
import subprocess
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")


def _pip(folder: Path, *arguments: str | Path) -> None:
    pip = folder / "venv/bin/pip"
    subprocess.run([pip, "-q", "--disable-pip-version-check", *arguments], check=True)


def python(folder: Path) -> Path:
    stamp = folder / "venv" / REQUIREMENTS.name
    if not stamp.exists() or stamp.read_text() != REQUIREMENTS.read_text():
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder / "venv"], check=True)
        _pip(folder, "install", "-r", REQUIREMENTS)
        stamp.write_text(REQUIREMENTS.read_text())
    return folder / "venv/bin/python"


def tarball(requirement: str, folder: Path) -> Path:
    name, version = requirement.split("==")
    archive = folder / f"{re.sub('[-.]', '_', name)}-{version}.tar.gz"
    if not archive.exists():
        python(folder)
        _pip(folder, "download", "--no-deps", "--no-binary", name, "-d", folder, requirement)
    return archive

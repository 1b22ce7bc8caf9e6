"""Upstream's sources as Debian ships them, fetched without touching the system's apt set-up."""

import re
import subprocess
from pathlib import Path


def _apt_options(folder: Path) -> list[str]:
    """Options for an apt that lists the source packages of the system's own archives."""
    parts, lists = folder / "sources.list.d", folder / "lists"
    options = [
        f"-oDir::Etc::SourceParts={parts}",
        "-oDir::Etc::SourceList=/dev/null",
        f"-oDir::State::Lists={lists}",
        f"-oDir::Cache={folder}",
        "-qq",
    ]
    if any(lists.glob("*Sources*")):
        return options
    parts.mkdir(parents=True, exist_ok=True)
    (lists / "partial").mkdir(parents=True, exist_ok=True)
    for file in [*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt").glob("*.list.d/*")]:
        if file.stem in ("sources", "debian", "ubuntu"):
            text = re.sub(r"(?m)^(Types: )?deb\b(?!-)", r"\1deb-src", file.read_text())
            (parts / file.name).write_text(text)
    subprocess.run(["apt-get", *options, "update"], check=True)
    return options


def tarball(package: str, folder: Path) -> Path:
    pattern = f"{package}_*.orig.tar.*z*"
    if not any(folder.glob(pattern)):
        options = _apt_options(folder / "apt")
        listing = subprocess.check_output(["apt-cache", *options, "showsrc", package], text=True)
        # A mirror can list a revision before it has the files.
        for revision in re.findall(r"(?m)^Version: (.*)", listing):
            command = ["apt-get", *options, "source", "--download-only", f"{package}={revision}"]
            if (
                subprocess.run(command, cwd=folder, check=False, capture_output=True).returncode
                == 0
            ):
                break
        else:
            raise SystemExit(f"real-projects: apt cannot fetch the source package '{package}'.")
    return max(folder.glob(pattern))


def version(archive: Path) -> str:
    return re.split(r"\.orig|[.+~]dfsg", archive.name.split("_", 1)[1])[0]

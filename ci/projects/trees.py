"""Unpacks and builds one copy of a project for each way to compile it."""

import os
import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import debian_sources
import pypi_sources
from catalogue import Project

HERE = Path(__file__).resolve().parent


class BuildSeconds(NamedTuple):
    whole: float
    isacc: float  # with all that it runs
    compilers: float  # the compiles that isacc runs for the variants


@dataclass(frozen=True)
class Tree:
    """One unpacked copy of a project, and how it is compiled."""

    folder: Path
    environment: dict[str, str]

    def run(self, command: str, **variables: str) -> tuple[str, float]:
        """The output, and the CPU seconds, which suffer least from other work on the machine."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = done.stdout.decode(errors="replace")
        if done.returncode != 0:
            said = (output + done.stderr.decode(errors="replace"))[-3000:]
            raise SystemExit(f"{said}\nreal-projects: in {self.folder}, {variables}: {command}")
        return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Trees(NamedTuple):
    fat: Tree
    portable: Tree
    native: Tree


def fetch(project: Project, work: Path) -> tuple[Path, str]:
    """The project's archive and its version."""
    if "==" in project.package:
        archive = pypi_sources.tarball(project.package, work)
        return archive, project.version or project.package.split("==")[1]
    archive = debian_sources.tarball(project.package, work)
    return archive, debian_sources.version(archive)


def lay_out_trees(
    project: Project, work: Path, lto: bool, isas: str | None, plan: Path | None = None
) -> Trees:
    def folder_of(kind: str) -> Path:
        return work / f"{project.name.lower()}-{kind}{'-lto' if lto else ''}"

    def tree(kind: str, launcher: list[str], flags: list[str]) -> Tree:
        flags = [*flags, "-flto"] if lto else flags
        compilers = {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}
        environment = {
            name: " ".join([*launcher, each, *flags]) for name, each in compilers.items()
        }
        environment |= {
            "LAUNCHER": ";".join(launcher),
            "FLAGS": " ".join(flags),
            "PORTABLE": "1" if kind == "x86-64" else "",
            "BASELINE": str(folder_of("x86-64")),
            "PYTHON": str(pypi_sources.python(work)),
            "WORKLOADS": str(HERE / "workloads"),
            "TEXT": str(work / "text"),
            "OTHER": str(work / "other-text"),
            "REPEAT": "1",
        }
        return Tree(folder_of(kind), environment)

    fat_kind = f"fat-{isas.replace(',', '_')}" if isas else "fat"
    options = project.isacc_options.split() + ([f"--isas={isas}"] if isas else [])
    if plan:
        fat_kind += "-planned"
        options.append(f"--plan={plan}")
    timed, logs = str(HERE / "timed"), folder_of(fat_kind)
    compiles = [f"--launcher={word}" for word in (timed, logs / "compiler-seconds")]
    isacc = [timed, str(logs / "isacc-seconds"), "isacc", *compiles, *options]
    return Trees(
        fat=tree(fat_kind, isacc, []),
        portable=tree("x86-64", [], ["-march=x86-64"]),
        native=tree("native", [], ["-march=native"]),
    )


def unpack(archive: Path, subfolder: str, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    depth = f"--strip-components={1 + len(Path(subfolder).parts)}"
    members = ["--wildcards", f"*/{subfolder}"] if subfolder else []
    subprocess.run(["tar", "xf", archive, depth, "-C", folder, *members], check=True)


def build(project: Project, tree: Tree, archive: Path, reuse: bool) -> BuildSeconds:
    stamp = tree.folder / "build-seconds"
    if not (reuse and stamp.exists()):
        unpack(archive, project.subfolder, tree.folder)
        tree.run(project.prepare)
        logs = [tree.folder / f"{part}-seconds" for part in ("isacc", "compiler")]
        for log in logs:
            log.write_text("")
        said, seconds = tree.run(f"({project.build}) 2>&1")
        parts = [sum(map(float, log.read_text().split())) for log in logs]
        said += tree.run(f"({project.build_workload}) 2>&1")[0]
        (tree.folder / "build-log").write_text(said)
        stamp.write_text(" ".join(map(str, [seconds, *parts])))
    return BuildSeconds(*map(float, stamp.read_text().split()))

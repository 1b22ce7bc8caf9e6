"""Builds each project for the baseline, with -march=native, and through isacc."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import debian_sources
from catalogue import PROJECTS, Project

HERE = Path(__file__).resolve().parent
LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
OLDEST_CPU = "qemu-x86_64 -cpu qemu64,-pni,-cx16,-lahf-lm,vendor=GenuineIntel"
ROUNDS = 9


@dataclass(frozen=True)
class Tree:
    """One unpacked copy of a project, and how it is compiled."""

    folder: Path
    environment: dict[str, str]

    def run(self, command: str, **variables: str) -> tuple[str, float]:
        """The output, and the CPU seconds, which suffer least from other work on the machine."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            ["bash", "-c", command],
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


def make_tree(project: Project, kind: str, work: Path) -> Tree:
    folder = work / f"{project.package}-{kind}"
    timed = [str(HERE / "timed"), str(folder / "isacc-seconds")]
    compiles = [f"--launcher={word}" for word in (HERE / "timed", folder / "compiler-seconds")]
    launcher = [*timed, "isacc", *compiles, *project.isacc_options.split()] if kind == "fat" else []
    flags = [] if kind == "fat" else [f"-march={kind}", "-ffp-contract=off"]
    environment = {
        "CC": " ".join([*launcher, "gcc", *flags]),
        "CXX": " ".join([*launcher, "g++", *flags]),
        "LAUNCHER": ";".join(launcher),
        "ISA_FLAGS": " ".join(flags),
        "HERE": str(HERE),
        "TEXT": str(work / "text"),
        "REPEAT": "1",
        "CMAKE_C_COMPILER_LAUNCHER": "",
    }
    return Tree(folder, environment)


def build(project: Project, tree: Tree, archive: Path, reuse: bool) -> list[float]:
    """The CPU seconds of the whole build, of isacc with all that it runs, and of its compiles."""
    stamp = tree.folder / "build-seconds"
    if not (reuse and stamp.exists()):
        shutil.rmtree(tree.folder, ignore_errors=True)
        debian_sources.unpack(archive, tree.folder)
        tree.run(project.prepare)
        logs = [tree.folder / f"{part}-seconds" for part in ("isacc", "compiler")]
        for log in logs:
            log.write_text("")
        said, seconds = tree.run(f"({project.build}) 2>&1")
        if "isacc: warning" in said or "warning: isacc" in said:
            raise SystemExit(f"{said}\nreal-projects: isacc warns of {project.name}.")
        parts = [sum(map(float, log.read_text().split())) for log in logs]
        stamp.write_text(" ".join(map(str, [seconds, *parts])))
    return [float(word) for word in stamp.read_text().split()]


def stripped_size(project: Project, tree: Tree) -> int:
    tree.run(f"strip -o stripped {project.product}")
    return (tree.folder / "stripped").stat().st_size


def host_levels() -> list[str]:
    usage = subprocess.check_output(["/lib64/ld-linux-x86-64.so.2", "--help"], text=True)
    return [level for level in LEVELS if level == "x86-64" or f"{level} (supported" in usage]


def check(project: Project, fat: Tree, baseline: Tree) -> None:
    expected = baseline.run(project.workload, REPEAT="0")[0]
    runs = [{"RUN": OLDEST_CPU}] + [{"ISAKIT_MAX_ISA": level} for level in host_levels()]
    for variables in runs:
        if not expected or fat.run(project.workload, REPEAT="0", **variables)[0] != expected:
            raise SystemExit(f"real-projects: {project.name} prints otherwise with {variables}.")
    fat.run(project.build_tests)
    for level in host_levels():
        fat.run(project.tests, ISAKIT_MAX_ISA=level)


def best_times(project: Project, trees: list[Tree]) -> list[float]:
    rounds = [[tree.run(project.workload)[1] for tree in trees] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def write_text(work: Path) -> None:
    """Something to hash and compress: the start of SQLite's source archive."""
    archive = debian_sources.tarball("sqlite3", work)
    (work / "text").write_bytes(subprocess.check_output(["xz", "-dc", archive])[: 8 << 20])


def parse_arguments() -> argparse.Namespace:
    root = HERE.parent.parent
    names = [project.name for project in PROJECTS]
    parser = argparse.ArgumentParser(prog="ci/real-projects", description=__doc__)
    parser.add_argument("--isacc", type=Path, default=root / "build/release/bin/isacc")
    parser.add_argument("--work", type=Path, default=root / "build/real-projects")
    parser.add_argument("--no-tests", action="store_true", help="only build and measure")
    parser.add_argument("--reuse", action="store_true", help="keep the builds of the last run")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no project {', '.join(unknown)}; see --help")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{arguments.isacc.resolve().parent}:{os.environ['PATH']}"
    write_text(work)
    print(f"Levels that run here: {', '.join(host_levels())}", file=sys.stderr)
    print("| Project | KB, baseline | KB, fat | Size | Build | isacc | Speed: baseline | native |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    totals = [0.0] * 6
    for project in PROJECTS:
        if arguments.names and project.name not in arguments.names:
            continue
        archive = debian_sources.tarball(project.package, work)
        trees = {kind: make_tree(project, kind, work) for kind in ["fat", "x86-64", "native"]}
        seconds = {
            kind: build(project, tree, archive, arguments.reuse) for kind, tree in trees.items()
        }
        compared = list(trees.values())
        fat_size, size = (stripped_size(project, tree) for tree in compared[:2])
        if not arguments.no_tests:
            check(project, *compared[:2])
        fat, baseline, native = best_times(project, compared)
        figures = [size, fat_size, seconds["x86-64"][0], *seconds["fat"]]
        totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
        title = f"{project.name} {debian_sources.version(archive)}"
        print(f"{cells(title, figures)} {baseline / fat:.2f} | {native / fat:.2f} |", flush=True)
    print(f"{cells('All', totals)} | |")


def cells(title: str, figures: list[float]) -> str:
    size, fat_size, seconds, fat_seconds, isacc_seconds, compiler_seconds = figures
    return (
        f"| {title} | {size / 1024:.0f} | {fat_size / 1024:.0f} | {fat_size / size:.2f} "
        f"| {fat_seconds / seconds:.2f} | {isacc_seconds / compiler_seconds - 1:.0%} |"
    )


if __name__ == "__main__":
    main()

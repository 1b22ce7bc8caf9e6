"""Builds each project for the baseline, with -march=native, and through isacc."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import checks
import debian_sources
import tuning
from catalogue import PROJECTS
from measures import best_times, stripped_size
from trees import HERE, build, fetch, lay_out_trees


def write_text(work: Path) -> None:
    """Something to hash and compress: the start and the end of SQLite's source archive."""
    archive = debian_sources.tarball("sqlite3", work)
    text = subprocess.check_output(["xz", "-dc", archive])
    (work / "text").write_bytes(text[: 8 << 20])
    (work / "other-text").write_bytes(text[-8 << 20 :])


def parse_arguments() -> argparse.Namespace:
    root = HERE.parent.parent
    names = [project.name for project in PROJECTS]
    parser = argparse.ArgumentParser(prog="ci/real-projects", description=__doc__)
    parser.add_argument(
        "--isacc",
        type=Path,
        default=root / "build/release/bin/isacc",
        help="isacheck must lie beside it",
    )
    parser.add_argument("--work", type=Path, default=root / "build/real-projects")
    parser.add_argument("--isas", metavar="LIST", help="of the fat build (default: every level)")
    parser.add_argument("--lto", action="store_true", help="give every build -flto")
    parser.add_argument("--plan", action="store_true", help="tune, and compare the planned build")
    parser.add_argument("--no-tests", action="store_true", help="only build, audit and measure")
    parser.add_argument("--reuse", action="store_true", help="keep the builds of the last run")
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of each build")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no project {', '.join(unknown)}; see --help")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{arguments.isacc.resolve().parent}:{os.environ['PATH']}"
    write_text(work)
    print(f"Levels that run here: {', '.join(checks.host_levels())}", file=sys.stderr)
    projects = [each for each in PROJECTS if not arguments.names or each.name in arguments.names]
    if arguments.plan:
        tuning.print_table(projects, work, arguments)
        return
    print(
        "| Project | KB, portable | KB, fat | Size | Build | isacc's share | Verdict "
        "| Speed: portable | Speed: native |\n|---|--:|--:|--:|--:|--:|---|--:|--:|"
    )
    totals = [0.0] * 6
    for project in projects:
        archive, version = fetch(project, work)
        trees = lay_out_trees(project, work, arguments.lto, arguments.isas)
        fat_build, ordinary, _ = (build(project, tree, archive, arguments.reuse) for tree in trees)
        checks.check_silence(project, trees.fat)
        verdict = checks.audit(project, trees.fat)
        if not arguments.no_tests:
            checks.compare_workload(project, trees)
            checks.run_tests(project, trees.fat)
        fat, portable, native = best_times(project, trees, arguments.rounds)
        sizes = [stripped_size(project, tree) for tree in (trees.portable, trees.fat)]
        figures = [*sizes, ordinary.whole, *fat_build]
        totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
        row = cells(f"{project.name} {version}", figures)
        print(f"{row} `{verdict}` | {portable / fat:.2f} | {native / fat:.2f} |", flush=True)
    print(f"{cells('All', totals)} | | |")


def cells(title: str, figures: list[float]) -> str:
    size, fat_size, seconds, fat_seconds, isacc_seconds, compiler_seconds = figures
    return (
        f"| {title} | {size / 1024:.0f} | {fat_size / 1024:.0f} | {fat_size / size:.2f} "
        f"| {fat_seconds / seconds:.2f} | {isacc_seconds / compiler_seconds - 1:.0%} |"
    )


if __name__ == "__main__":
    main()

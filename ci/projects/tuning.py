"""Tunes each project's fat build on one workload, and times the planned build on another."""

import argparse
import json
import shlex
import time
from pathlib import Path

import checks
from catalogue import Project
from measures import best_times, stripped_size
from trees import Tree, build, fetch, lay_out_trees


def tune(project: Project, fat: Tree, plan: Path, reuse: bool) -> tuple[int, float]:
    """How many functions gain, and how many runs' time it took."""
    record = plan.with_suffix(".json")
    if not (reuse and record.exists()):
        fat.run(project.build_tuning)
        start = time.monotonic()
        command = ["isacheck", "tune", "--json", "-o", str(plan), "--", "bash", "-ec"]
        report = json.loads(fat.run(shlex.join([*command, project.tuning]))[0])
        record.write_text(json.dumps(report | {"took": time.monotonic() - start}))
    report = json.loads(record.read_text())
    one_run = [isa["seconds"] for isa in report["isas"] if isa["runs"]][-1]
    return sum(len(each["names"]) for each in report["gaining"]), report["took"] / one_run


def cells(title: str, figures: list[float]) -> str:
    size, fat_size, planned_size, seconds, fat_seconds, planned_seconds = figures
    return (
        f"| {title} | {size / 1024:.0f} | {fat_size / size:.2f} | {planned_size / size:.2f} "
        f"| {fat_seconds / seconds:.2f} | {planned_seconds / seconds:.2f} |"
    )


def print_table(projects: list[Project], work: Path, arguments: argparse.Namespace) -> None:
    print(
        "| Project | KB, portable | Size: fat | Size: planned | Build: fat | Build: planned "
        "| Functions | Speed | Tuning |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    totals = [0.0] * 6
    for project in projects:
        archive = fetch(project, work)[0]
        plan = work / f"{project.name.lower()}.plan"
        full = lay_out_trees(project, work, arguments.lto, arguments.isas)
        trees = lay_out_trees(project, work, arguments.lto, arguments.isas, plan)
        builds = [
            build(project, each, archive, arguments.reuse) for each in (full.portable, full.fat)
        ]
        functions, runs = tune(project, full.fat, plan, arguments.reuse)
        builds.append(build(project, trees.fat, archive, arguments.reuse))
        checks.check_silence(project, trees.fat)
        checks.audit(project, trees.fat)
        checks.compare_workload(project, trees)
        if not arguments.no_tests:
            checks.run_tests(project, trees.fat)
        fat, planned = best_times(project, [full.fat, trees.fat], arguments.rounds)
        sizes = [stripped_size(project, each) for each in (full.portable, full.fat, trees.fat)]
        figures = [*sizes, *(each.whole for each in builds)]
        totals = [total + figure for total, figure in zip(totals, figures, strict=True)]
        row = cells(project.name, figures)
        print(f"{row} {functions} | {fat / planned:.2f} | {runs:.0f} |", flush=True)
    print(f"{cells('All', totals)} | | |")

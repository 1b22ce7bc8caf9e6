"""What a fat build must do: give no warning, pass the audit, and work at every level."""

import json
import re
import subprocess

from catalogue import Project
from trees import Tree, Trees

LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
OLDEST_CPU = "qemu-x86_64 -cpu qemu64,-pni,-cx16,-lahf-lm,vendor=GenuineIntel"


def host_levels() -> list[str]:
    usage = subprocess.check_output(["/lib64/ld-linux-x86-64.so.2", "--help"], text=True)
    return [level for level in LEVELS if level == "x86-64" or f"{level} (supported" in usage]


def check_silence(project: Project, fat: Tree) -> None:
    said = (fat.folder / "build-log").read_text()
    if warnings := re.findall(r".*(?:isacc: warning|warning: isacc).*", said):
        raise SystemExit("\n".join([*warnings, f"real-projects: isacc warns of {project.name}."]))


def audit(project: Project, fat: Tree) -> str:
    """The verdict for the oldest CPU."""
    command = f"isacheck --cpu x86-64 {project.product}"
    report = json.loads(fat.run(f"{command} --json || true")[0])
    accepted = {"verified", "dispatched"} if project.has_own_chooser else {"verified"}
    verdicts = {file["verdict"] for file in report["files"]}
    if not verdicts or verdicts - accepted:
        said = fat.run(f"{command} || true")[0]
        raise SystemExit(f"{said}\nreal-projects: {project.name} does not pass the audit.")
    return "dispatched" if "dispatched" in verdicts else "verified"


def compare_workload(project: Project, trees: Trees) -> None:
    expected = trees.portable.run(project.workload, REPEAT="0")[0]
    runs = [{"RUN": OLDEST_CPU}] + [{"ISAKIT_MAX_ISA": level} for level in host_levels()]
    for variables in runs:
        if not expected or trees.fat.run(project.workload, REPEAT="0", **variables)[0] != expected:
            raise SystemExit(f"real-projects: {project.name} prints otherwise with {variables}.")


def run_tests(project: Project, fat: Tree) -> None:
    fat.run(project.build_tests)
    for level in host_levels():
        fat.run(project.tests, ISAKIT_MAX_ISA=level)

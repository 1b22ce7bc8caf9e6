"""The size and the speed of a build."""

from collections.abc import Sequence

from catalogue import Project
from trees import Tree


def stripped_size(project: Project, tree: Tree) -> int:
    command = f'for file in {project.product}; do strip -o stripped "$file"; wc -c <stripped; done'
    return sum(map(int, tree.run(command)[0].split()))


def best_times(project: Project, trees: Sequence[Tree], rounds: int) -> list[float]:
    times = [[tree.run(project.workload)[1] for tree in trees] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]

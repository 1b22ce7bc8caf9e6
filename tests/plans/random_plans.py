"""Plans as time and editors leave them: empty, stale, or naming anything at any ISA."""

import random
import re

ISAS = ["x86-64-v2", "x86-64-v3", "x86-64-v4?", "haswell", "x86-64-v3+aes", "aarch64+dotprod"]


def random_plan(seed, sources):
    """`sources` has each one's text by its name."""
    draw = random.Random(seed)
    lines = ["isakit-plan 1"]
    for name, text in sources.items():
        if draw.random() < 0.2:
            continue
        lines.append(f"[{draw.choice([name, name, name, '*'])}]")
        functions = sorted(set(re.findall(r"(\w+)\([^()]*\)[\w ]*\{", text)) | {"gone"})
        scopes = sorted(set(re.findall(r"namespace (\w+)", text)))
        for _ in range(draw.randint(1, 3) + len(scopes) // 2):
            scope = draw.choice(scopes) + "::" if scopes and draw.random() < 0.8 else ""
            isas = draw.sample(ISAS, draw.randint(1, 3))
            lines.append(f"{scope}{draw.choice(functions)}: {' '.join(isas)}")
    return "\n".join(lines) + "\n"

"""A small project in a test's folder, whose `set*` sources are dispatched, whose `held*` sources
are held, and whose others isacc never sees."""

from dataclasses import dataclass
from pathlib import Path

from harness import ISACC, emulated, glibc_levels, need, run

LANES = "#if __AVX2__\n#define LANES 8\n#else\n#define LANES 4\n#endif\n"
PRINT = '#include <stdio.h>\n#define SHOW(x) printf("%ld ", (long)(x))\n'


@dataclass
class Project:
    folder: Path
    files: dict
    compiler: str = "g++"
    flags: tuple = ("-O2",)
    link_flags: tuple = ()

    def __post_init__(self):
        need(self.compiler)
        for name, text in self.files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.sources = [name for name in self.files if name.endswith((".c", ".cpp"))]
        self.objects = [Path(name).stem + ".o" for name in self.sources]

    def run(self, *command, **options):
        return run(*command, cwd=self.folder, **options)

    def compile(self, *options):
        said = ""
        for name in self.sources:
            launcher = [ISACC, "--only", "set*", *options] * name.startswith(("set", "held"))
            said += self.run(*launcher, self.compiler, *self.flags, "-c", name).stderr
        return said

    def link(self, *, reverse=False, status=0, launcher=()):
        objects = self.objects[::-1] if reverse else self.objects
        line = [*launcher, self.compiler, *objects, *self.link_flags, "-o", "fat"]
        return self.run(*line, status=status).stderr

    def ordinary_output(self, level):
        flags = [*self.flags, f"-march={level}", "-ffp-contract=off", f'-DISAKIT_ISA="{level}"']
        self.run(self.compiler, *flags, *self.sources, *self.link_flags, "-o", "ordinary")
        return self.run("./ordinary").stdout

    def check(self, *options):
        """Builds in both link orders, and compares each level with its ordinary build. Returns what
        the build said."""
        wanted = {level: self.ordinary_output(level) for level in glibc_levels()}
        assert wanted["x86-64"], "the program shows nothing"
        said = self.compile(*options)
        for reverse in (False, True):
            said += self.link(reverse=reverse)
            for level, output in wanted.items():
                assert self.run("./fat", env={"ISAKIT_MAX_ISA": level}).stdout == output, level
            assert self.run(*emulated("x86-64"), "./fat").stdout == wanted["x86-64"]
        return said

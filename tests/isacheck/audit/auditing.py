"""Builds small binaries from text, and asks isacheck about them."""

import io
import json
import signal
import tarfile
import zipfile

from harness import ISACHECK, emulated, need, run

STATUS = {"clean": 0, "verified": 0, "dispatched": 0, "review": 0, "not-checked": 2}
STATUS |= {"refuses": 1, "unguarded": 1, "will-crash": 1, "unreadable": 2}

# AVX2 under -mavx2, and SSE2 without it.
ADD = """
typedef int lanes __attribute__((vector_size(32), aligned(4)));
#define ADD(name) __attribute__((noinline)) void name(int* x) { *(lanes*)x += *(lanes*)(x + 8); }
"""
KERNEL = ADD + '#define KERNEL(name) __attribute__((target("avx2"))) ADD(name)\n'
CALLER = "int data[16]; void work(int*); int main(void) { work(data); }\n"
DISPATCHER = (
    KERNEL
    + """
static KERNEL(wide) static ADD(plain)
void work(int* x) { if (__builtin_cpu_supports("avx2")) wide(x); else plain(x); }
"""
)
SHARED = ("-shared", "-fPIC")


def build(output, source, *flags, compiler=("gcc",), suffix=".c"):
    need(*[word for word in compiler[:1] if isinstance(word, str)])
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_name(output.name + suffix)
    path.write_text(source)
    optimise = [] if any(str(flag).startswith("-O") for flag in flags) else ["-O2"]
    run(*compiler, *optimise, path, *flags, "-o", output)
    path.unlink()
    return output


def check(cpu, *paths, **options):
    """The JSON report, whose verdict must agree with the exit status."""
    done = run(ISACHECK, "--json", "--cpu", cpu, *paths, status=None, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == STATUS[report["verdict"]], done.stdout + done.stderr
    return report


def verdict(cpu, *paths):
    return check(cpu, *paths)["verdict"]


def only_file(cpu, path):
    (file,) = check(cpu, path)["files"]
    return file


def advice(path, cpu="nehalem"):
    """What the report tells the maintainer, on one line."""
    text = run(ISACHECK, "--cpu", cpu, path, status=1).stdout
    return " ".join(text.split("If you maintain it:")[1].split())


def by_name(report):
    return {file["path"].rsplit("/", 1)[-1]: file for file in report["files"]}


def crashes(cpu, *command):
    """Whether the command dies of an illegal instruction there. Otherwise it must succeed."""
    prefix = cpu if isinstance(cpu, list) else emulated(cpu)
    status = run("prlimit", "--core=0", *prefix, *command, status=None).returncode
    assert status in (0, -signal.SIGILL)
    return status != 0


def make_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


def make_tar(path, members, mode="w:gz"):
    """A member whose contents are text is a symbolic link."""
    with tarfile.open(path, mode) as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, str):
                member.type, member.linkname = tarfile.SYMTYPE, contents
                archive.addfile(member)
            else:
                member.size = len(contents)
                archive.addfile(member, io.BytesIO(contents))
    return path

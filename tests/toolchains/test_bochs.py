"""AVX-512 under Bochs, which emulates it on any host. ci/toolchains runs these."""

import shutil
import subprocess

import pytest
from harness import ISACC, need, run

# Without tcdrain the kernel's panic at the end of init would cut the output short.
INIT = """
#include <stdio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
int main(void) {
  int status = 0;
  if (fork() == 0) return execl("/program", "program", NULL);
  wait(&status);
  printf("status %d\\n", status);
  return fflush(stdout) + tcdrain(1);
}
"""
PROGRAM = """
#include <immintrin.h>
#include <stdio.h>
int main(void) {
  int sum = 0;
#if __AVX512VNNI__
  const __m512i twos = _mm512_set1_epi8(2);
  volatile __m512i zero = _mm512_setzero_si512();
  sum = _mm512_reduce_add_epi32(_mm512_dpbusd_epi32(zero, twos, twos));
#elif __AVX512F__
  volatile __m512i ones = _mm512_set1_epi32(1);
  sum = _mm512_reduce_add_epi32(ones);
#endif
  printf("runs %s: %d\\n", ISAKIT_ISA, sum);
}
"""
# Bochs 2.7 reports the features that are cleared, but does not emulate them as Linux expects.
BOOT = (
    "default vmlinuz initrd=initrd console=ttyS0,115200 quiet panic=-1 reboot=t nokaslr "
    "mitigations=off cryptomgr.notests clearcpuid=xsaves,xsavec,pku,fsrm\n"
)
MACHINE = """cpu: model={model}, ips=200000000, reset_on_triple_fault=0
megs: 256
display_library: term
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
sound: driver=dummy
com1: enabled=1, mode=file, dev=serial.txt
panic: action=fatal
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need("bochs", "genisoimage", "cpio", "apt-get")
    folder = tmp_path_factory.mktemp("bochs")
    root, disc = folder / "root", folder / "disc"
    root.mkdir()
    disc.mkdir()
    package = run("apt-cache", "depends", "linux-image-cloud-amd64").stdout.split()[2]
    run("apt-get", "download", package, cwd=folder)
    run("dpkg-deb", "-x", *folder.glob("*.deb"), folder / "kernel", timeout=600)
    shutil.copy(*folder.glob("kernel/boot/vmlinuz*"), disc / "vmlinuz")
    shutil.copy("/usr/lib/ISOLINUX/isolinux.bin", disc)
    shutil.copy("/usr/lib/syslinux/modules/bios/ldlinux.c32", disc)
    (disc / "isolinux.cfg").write_text(BOOT)

    run("gcc", "-static", "-xc", "-", "-o", root / "init", input=INIT)
    (folder / "program.c").write_text(PROGRAM)
    isas = "x86-64,x86-64-v3,x86-64-v4,x86-64-v4+avx512vnni"
    run(ISACC, "--isas", isas, "gcc", "-O2", "-static", "../program.c", "-o", "program", cwd=root)
    run("cpio", "-o", "-H", "newc", "-O", disc / "initrd", input="init\nprogram\n", cwd=root)
    boot = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    run("genisoimage", "-quiet", "-o", folder / "boot.iso", *boot, disc)
    return folder


@pytest.mark.parametrize(
    ("model", "line"),
    [("corei7_skylake_x", "runs x86-64-v4: 16"), ("tigerlake", "runs x86-64-v4+avx512vnni: 256")],
)
def test_a_fat_program_selects_and_runs_avx512(folder, model, line):
    (folder / "machine").write_text(MACHINE.format(model=model))
    (folder / "commands").write_text("continue\nquit\n")
    (folder / "serial.txt").unlink(missing_ok=True)
    command = ["bochs", "-q", "-f", "machine", "-rc", "commands"]
    run(*command, cwd=folder, env={"TERM": "xterm"}, stdin=subprocess.DEVNULL, status=None)
    lines = (folder / "serial.txt").read_text().splitlines()
    assert lines[lines.index("status 0") - 1] == line

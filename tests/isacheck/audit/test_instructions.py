"""What single instructions need, as the GNU assembler encodes them."""

import pytest
from harness import need, run
from isacheck.audit.auditing import by_name, check

# The feature, or "" for an instruction that any CPU runs; then the instruction.
X86 = """
 :tzcnt %eax, %eax| :endbr64| :prefetchw (%rax)| :rdsspq %rax| :pause| :paddd %xmm0, %xmm0
sse3:haddps %xmm0, %xmm0|sse3:fisttpl (%rax)|ssse3:pshufb %xmm0, %xmm0|sse4.1:ptest %xmm0, %xmm0
sse4.2:crc32 %eax, %eax|sse4.2:pcmpgtq %xmm0, %xmm0|popcnt:popcnt %eax, %eax|lahf:lahf
cx16:cmpxchg16b (%rax)|avx:vaddps %ymm0, %ymm0, %ymm0|avx:vpaddd %xmm0, %xmm0, %xmm0
avx:vbroadcastss (%rax), %ymm0|avx2:vbroadcastss %xmm0, %ymm0|avx2:vpaddd %ymm0, %ymm0, %ymm0
bmi1:andn %eax, %eax, %eax|bmi2:shlx %eax, %eax, %eax|f16c:vcvtph2ps %xmm0, %ymm0
fma:vfmadd132ss %xmm0, %xmm0, %xmm0|lzcnt:lzcnt %eax, %eax|movbe:movbe (%rax), %eax
avx512f:vpaddd %zmm0, %zmm0, %zmm0|avx512bw:vpaddb %zmm0, %zmm0, %zmm0|avx512f:kmovw %k1, %eax
avx512dq:kmovb %k1, %eax|avx512f avx512vl:vpaddd %ymm16, %ymm0, %ymm0
avx512cd:vplzcntd %zmm0, %zmm0|avx512vnni:vpdpbusd %zmm0, %zmm0, %zmm0
avx512vbmi:vpermb %zmm0, %zmm0, %zmm0|avx512bf16:vdpbf16ps %zmm0, %zmm0, %zmm0
avx512fp16:vaddph %zmm0, %zmm0, %zmm0|avxvnni:{vex} vpdpbusd %ymm0, %ymm0, %ymm0
aes:aesenc %xmm0, %xmm0|vaes:vaesenc %ymm0, %ymm0, %ymm0|pclmul:pclmulqdq $0, %xmm0, %xmm0
avx pclmul:vpclmulqdq $0, %xmm0, %xmm0, %xmm0|sha:sha1msg1 %xmm0, %xmm0|adx:adcx %eax, %eax
gfni:gf2p8mulb %xmm0, %xmm0|rdrand:rdrand %eax|amx-int8:tdpbssd %tmm0, %tmm1, %tmm2
sse4a:extrq %xmm0, %xmm0|fma4:vfmaddps %xmm0, %xmm0, %xmm0, %xmm0
"""
ARM = """
 :ldaxr w0, [x1]| :paciasp| :bti c| :fcvt s0, h0| :fcvtl v0.4s, v0.4h| :fmla v0.4s, v0.4s, v0.4s
 :fmul d0, d0, d24| :fmsub s0, s1, s2, s4
lse:ldadd w0, w0, [x1]|lse:casal x0, x1, [x2]|lse:swpb w0, w0, [x1]|lse:stsmax w0, [x1]
crc:crc32cx w0, w0, x0|rdm:sqrdmlah v0.4s, v0.4s, v0.4s|rcpc:ldapr x0, [x1]
dotprod:sdot v0.4s, v0.16b, v0.16b|dotprod:udot v0.2s, v0.8b, v0.4b[3]
fphp:fadd h0, h0, h0|fp16:fmla v0.8h, v0.8h, v0.8h|fp16:fmul v0.4h, v0.4h, v0.h[1]
i8mm:smmla v0.4s, v0.16b, v0.16b|i8mm:usdot v0.4s, v0.16b, v0.16b
bf16:bfdot v0.4s, v0.8h, v0.8h|bf16:bfmmla v0.4s, v0.8h, v0.8h|bf16:bfcvt h0, s0
sve:ptrue p0.b|sve:cntb x0|sve:ld1w z0.s, p0/z, [x0]|sve:sdot z0.s, z0.b, z0.b
sve:whilelo p0.s, x0, x1|sve2:whilewr p0.s, x0, x1|sve2:mul z0.s, z1.s, z2.s
sve2:smlalb z0.s, z0.h, z0.h|sve2:ldnt1w z0.s, p0/z, [z0.s, x0]|i8mm sve:smmla z0.s, z0.b, z0.b
aes:aese v0.16b, v0.16b|sha2:sha256h q0, q0, v0.4s|sha3:eor3 v0.16b, v0.16b, v0.16b, v0.16b
"""
ASSEMBLERS = {
    "x86-64": (X86, "as"),
    "aarch64": (ARM, "aarch64-linux-gnu-as", "-march=armv8.6-a+sve2+sha3+aes+fp16"),
}


@pytest.mark.parametrize("arch", ASSEMBLERS)
def test_each_instruction_needs_its_feature(tmp_path, arch):
    table, *assembler = ASSEMBLERS[arch]
    need(assembler[0])
    rows = [row.split(":") for row in table.strip("\n").replace("\n", "|").split("|")]
    for number, (_, instruction) in enumerate(rows):
        run(*assembler, "-o", tmp_path / str(number), input=f".globl f\nf: {instruction}\nret\n")
    files = by_name(check(arch, tmp_path))
    found = {text: files[str(number)]["missing"] for number, (_, text) in enumerate(rows)}
    assert found == {text: features.split() for features, text in rows}

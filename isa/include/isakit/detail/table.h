/* The one table of features. The loader, isacc, CMake, the audit and the CPU names all read it, so
 * a new feature is one new row.
 *
 * Sources: the Intel and AMD manuals for CPUID bits, the x86-64 psABI for levels, and the Linux
 * kernel's elf_hwcaps document for Arm.
 *
 * The columns of FEATURES:
 *   an identifier
 *   the name, then other spellings, which match whatever their case and punctuation
 *   where the CPU reports it: CPUID(leaf, subleaf, register) or AUXV(entry)
 *   how: BIT(position), or VERSION(position, width, least) for a number such as AVX10's
 *   the registers that the OS must save
 *   the level that includes it, or 0
 *   ALONE, or WITH(a)(b): the features that its flag turns on in some supported compiler
 *   the compiler's flag; one that starts with '+' joins the base's -march
 *   the predefined macro
 *   the decoder's classes of instructions that need it: Zydis's ISA sets, without a width
 *
 * Each architecture also has these lists of lines:
 *   LEVELS    in rising order, each with its other spellings
 *   ALWAYS    what every CPU of the architecture has
 *   DEFAULTS  the ISAs of a set that lists none
 *   AUTO      the ISAs that `auto` stands for: the levels, and between them what real CPUs add
 *   BASES     an ISA and its -march. An ISA's flags start from the last of these that it includes
 */
#ifndef ISAKIT_DETAIL_TABLE_H
#define ISAKIT_DETAIL_TABLE_H

/* clang-format off */
#define ISAKIT_ARCHITECTURES(EACH) EACH(x86_64, X86_64) EACH(aarch64, AARCH64)

#define ISAKIT_X86_64_FEATURES(ROW) \
  ROW(sse3, "sse3 pni", CPUID(1, 0, ECX), BIT(0), PLAIN, 2, ALONE, "-msse3", "__SSE3__", "SSE3 SSE3X87") \
  ROW(ssse3, "ssse3", CPUID(1, 0, ECX), BIT(9), PLAIN, 2, WITH(sse3), "-mssse3", "__SSSE3__", "SSSE3 SSSE3MMX") \
  ROW(sse4_1, "sse4.1", CPUID(1, 0, ECX), BIT(19), PLAIN, 2, WITH(ssse3), "-msse4.1", "__SSE4_1__", "SSE4") \
  ROW(sse4_2, "sse4.2", CPUID(1, 0, ECX), BIT(20), PLAIN, 2, WITH(sse4_1)(popcnt), "-msse4.2", "__SSE4_2__", "SSE42") \
  ROW(popcnt, "popcnt", CPUID(1, 0, ECX), BIT(23), PLAIN, 2, ALONE, "-mpopcnt", "__POPCNT__", "POPCNT") \
  ROW(cx16, "cx16 cmpxchg16b", CPUID(1, 0, ECX), BIT(13), PLAIN, 2, ALONE, "-mcx16", "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16", "CMPXCHG16B") \
  ROW(lahf, "lahf lahf_lm sahf", CPUID(0x80000001, 0, ECX), BIT(0), PLAIN, 2, ALONE, "-msahf", "__LAHF_SAHF__", "LAHF") \
  ROW(avx, "avx avx1.0", CPUID(1, 0, ECX), BIT(28), YMM, 3, WITH(sse4_2)(xsave), "-mavx", "__AVX__", "AVX AVXAES AVX_GFNI") \
  ROW(avx2, "avx2", CPUID(7, 0, EBX), BIT(5), YMM, 3, WITH(avx), "-mavx2", "__AVX2__", "AVX2 AVX2GATHER") \
  ROW(bmi1, "bmi1 bmi", CPUID(7, 0, EBX), BIT(3), PLAIN, 3, ALONE, "-mbmi", "__BMI__", "BMI1") \
  ROW(bmi2, "bmi2", CPUID(7, 0, EBX), BIT(8), PLAIN, 3, ALONE, "-mbmi2", "__BMI2__", "BMI2") \
  ROW(f16c, "f16c", CPUID(1, 0, ECX), BIT(29), YMM, 3, WITH(avx), "-mf16c", "__F16C__", "F16C") \
  ROW(fma, "fma fma3", CPUID(1, 0, ECX), BIT(12), YMM, 3, WITH(avx), "-mfma", "__FMA__", "FMA") \
  ROW(lzcnt, "lzcnt abm", CPUID(0x80000001, 0, ECX), BIT(5), PLAIN, 3, ALONE, "-mlzcnt", "__LZCNT__", "LZCNT") \
  ROW(movbe, "movbe", CPUID(1, 0, ECX), BIT(22), PLAIN, 3, ALONE, "-mmovbe", "__MOVBE__", "MOVBE") \
  ROW(xsave, "xsave osxsave", CPUID(1, 0, ECX), BIT(26), XSAVE, 3, ALONE, "-mxsave", "__XSAVE__", "XSAVE XSAVEC XSAVEOPT") \
  ROW(avx512f, "avx512f", CPUID(7, 0, EBX), BIT(16), ZMM, 4, WITH(avx2)(fma)(f16c), "-mavx512f", "__AVX512F__", "AVX512F AVX512_GFNI AVX512_VAES AVX512_VPCLMULQDQ") \
  ROW(avx512bw, "avx512bw", CPUID(7, 0, EBX), BIT(30), ZMM, 4, WITH(avx512f), "-mavx512bw", "__AVX512BW__", "AVX512BW") \
  ROW(avx512cd, "avx512cd", CPUID(7, 0, EBX), BIT(28), ZMM, 4, WITH(avx512f), "-mavx512cd", "__AVX512CD__", "AVX512CD") \
  ROW(avx512dq, "avx512dq", CPUID(7, 0, EBX), BIT(17), ZMM, 4, WITH(avx512f), "-mavx512dq", "__AVX512DQ__", "AVX512DQ") \
  ROW(avx512vl, "avx512vl", CPUID(7, 0, EBX), BIT(31), ZMM, 4, WITH(avx512f), "-mavx512vl", "__AVX512VL__", "") \
  ROW(aes, "aes aesni", CPUID(1, 0, ECX), BIT(25), PLAIN, 0, ALONE, "-maes", "__AES__", "AES AVXAES") \
  ROW(pclmul, "pclmul pclmulqdq", CPUID(1, 0, ECX), BIT(1), PLAIN, 0, ALONE, "-mpclmul", "__PCLMUL__", "PCLMULQDQ") \
  ROW(sha, "sha sha_ni", CPUID(7, 0, EBX), BIT(29), PLAIN, 0, ALONE, "-msha", "__SHA__", "SHA") \
  ROW(gfni, "gfni", CPUID(7, 0, ECX), BIT(8), PLAIN, 0, ALONE, "-mgfni", "__GFNI__", "AVX512_GFNI GFNI AVX_GFNI") \
  ROW(vaes, "vaes", CPUID(7, 0, ECX), BIT(9), YMM, 0, WITH(avx2)(aes), "-mvaes", "__VAES__", "AVX512_VAES VAES") \
  ROW(vpclmulqdq, "vpclmulqdq", CPUID(7, 0, ECX), BIT(10), YMM, 0, WITH(avx)(pclmul), "-mvpclmulqdq", "__VPCLMULQDQ__", "AVX512_VPCLMULQDQ VPCLMULQDQ") \
  ROW(adx, "adx", CPUID(7, 0, EBX), BIT(19), PLAIN, 0, ALONE, "-madx", "__ADX__", "ADOX_ADCX") \
  ROW(rdrand, "rdrand rdrnd", CPUID(1, 0, ECX), BIT(30), PLAIN, 0, ALONE, "-mrdrnd", "__RDRND__", "RDRAND") \
  ROW(rdseed, "rdseed", CPUID(7, 0, EBX), BIT(18), PLAIN, 0, ALONE, "-mrdseed", "__RDSEED__", "RDSEED") \
  ROW(avx512vnni, "avx512vnni", CPUID(7, 0, ECX), BIT(11), ZMM, 0, WITH(avx512f), "-mavx512vnni", "__AVX512VNNI__", "AVX512_VNNI") \
  ROW(avx512vbmi, "avx512vbmi", CPUID(7, 0, ECX), BIT(1), ZMM, 0, WITH(avx512bw), "-mavx512vbmi", "__AVX512VBMI__", "AVX512_VBMI") \
  ROW(avx512vbmi2, "avx512vbmi2", CPUID(7, 0, ECX), BIT(6), ZMM, 0, WITH(avx512bw), "-mavx512vbmi2", "__AVX512VBMI2__", "AVX512_VBMI2") \
  ROW(avx512bitalg, "avx512bitalg", CPUID(7, 0, ECX), BIT(12), ZMM, 0, WITH(avx512bw), "-mavx512bitalg", "__AVX512BITALG__", "AVX512_BITALG") \
  ROW(avx512vpopcntdq, "avx512vpopcntdq", CPUID(7, 0, ECX), BIT(14), ZMM, 0, WITH(avx512f), "-mavx512vpopcntdq", "__AVX512VPOPCNTDQ__", "AVX512_VPOPCNTDQ") \
  ROW(avx512ifma, "avx512ifma", CPUID(7, 0, EBX), BIT(21), ZMM, 0, WITH(avx512f), "-mavx512ifma", "__AVX512IFMA__", "AVX512_IFMA") \
  ROW(avx512bf16, "avx512bf16", CPUID(7, 1, EAX), BIT(5), ZMM, 0, WITH(avx512bw), "-mavx512bf16", "__AVX512BF16__", "AVX512_BF16") \
  ROW(avx512fp16, "avx512fp16", CPUID(7, 0, EDX), BIT(23), ZMM, 0, WITH(avx512bw)(avx512dq)(avx512vl), "-mavx512fp16", "__AVX512FP16__", "AVX512_FP16") \
  ROW(avxvnni, "avxvnni", CPUID(7, 1, EAX), BIT(4), YMM, 0, WITH(avx2), "-mavxvnni", "__AVXVNNI__", "AVX_VNNI") \
  ROW(avxifma, "avxifma", CPUID(7, 1, EAX), BIT(23), YMM, 0, WITH(avx2), "-mavxifma", "__AVXIFMA__", "AVX_IFMA") \
  ROW(amx_tile, "amx-tile", CPUID(7, 0, EDX), BIT(24), TILE, 0, WITH(xsave), "-mamx-tile", "__AMX_TILE__", "AMX_TILE") \
  ROW(amx_int8, "amx-int8", CPUID(7, 0, EDX), BIT(25), TILE, 0, WITH(amx_tile), "-mamx-int8", "__AMX_INT8__", "AMX_INT8") \
  ROW(amx_bf16, "amx-bf16", CPUID(7, 0, EDX), BIT(22), TILE, 0, WITH(amx_tile), "-mamx-bf16", "__AMX_BF16__", "AMX_BF16") \
  ROW(sse4a, "sse4a", CPUID(0x80000001, 0, ECX), BIT(6), PLAIN, 0, WITH(sse3), "-msse4a", "__SSE4A__", "SSE4A") \
  ROW(fma4, "fma4", CPUID(0x80000001, 0, ECX), BIT(16), YMM, 0, WITH(avx)(sse4a), "-mfma4", "__FMA4__", "FMA4") \
  ROW(xop, "xop", CPUID(0x80000001, 0, ECX), BIT(11), YMM, 0, WITH(fma4), "-mxop", "__XOP__", "XOP") \
  ROW(tbm, "tbm", CPUID(0x80000001, 0, ECX), BIT(21), PLAIN, 0, ALONE, "-mtbm", "__TBM__", "TBM") \
  ROW(avx512er, "avx512er", CPUID(7, 0, EBX), BIT(27), ZMM, 0, WITH(avx512f), "-mavx512er", "__AVX512ER__", "AVX512ER AVX512PF") \
  ROW(clflushopt, "clflushopt", CPUID(7, 0, EBX), BIT(23), PLAIN, 0, ALONE, "-mclflushopt", "__CLFLUSHOPT__", "CLFLUSHOPT") \
  ROW(clwb, "clwb", CPUID(7, 0, EBX), BIT(24), PLAIN, 0, ALONE, "-mclwb", "__CLWB__", "CLWB") \
  ROW(rtm, "rtm", CPUID(7, 0, EBX), BIT(11), PLAIN, 0, ALONE, "-mrtm", "__RTM__", "RTM") \
  ROW(pku, "pku ospke", CPUID(7, 0, ECX), BIT(4), PLAIN, 0, ALONE, "-mpku", "__PKU__", "PKU") \
  ROW(rdpid, "rdpid", CPUID(7, 0, ECX), BIT(22), PLAIN, 0, ALONE, "-mrdpid", "__RDPID__", "RDPID") \
  ROW(waitpkg, "waitpkg", CPUID(7, 0, ECX), BIT(5), PLAIN, 0, ALONE, "-mwaitpkg", "__WAITPKG__", "WAITPKG") \
  ROW(rdtscp, "rdtscp", CPUID(0x80000001, 0, EDX), BIT(27), PLAIN, 0, ALONE, "", "", "RDTSCP") \
  ROW(fsgsbase, "fsgsbase", CPUID(7, 0, EBX), BIT(0), PLAIN, 0, ALONE, "-mfsgsbase", "__FSGSBASE__", "RDWRFSGS") \
  ROW(xsavec, "xsavec", CPUID(0xD, 1, EAX), BIT(1), XSAVE, 0, WITH(xsave), "-mxsavec", "__XSAVEC__", "XSAVEC") \
  ROW(avxvnniint8, "avxvnniint8", CPUID(7, 1, EDX), BIT(4), YMM, 0, WITH(avx2), "-mavxvnniint8", "__AVXVNNIINT8__", "AVX_VNNI_INT8") \
  ROW(avxvnniint16, "avxvnniint16", CPUID(7, 1, EDX), BIT(10), YMM, 0, WITH(avx2), "-mavxvnniint16", "__AVXVNNIINT16__", "AVX_VNNI_INT16") \
  ROW(avxneconvert, "avxneconvert", CPUID(7, 1, EDX), BIT(5), YMM, 0, WITH(avx2), "-mavxneconvert", "__AVXNECONVERT__", "AVX_NE_CONVERT") \
  ROW(sha512, "sha512", CPUID(7, 1, EAX), BIT(0), YMM, 0, WITH(avx2), "-msha512", "__SHA512__", "SHA512") \
  ROW(sm3, "sm3", CPUID(7, 1, EAX), BIT(1), YMM, 0, WITH(avx), "-msm3", "__SM3__", "SM3") \
  ROW(sm4, "sm4", CPUID(7, 1, EAX), BIT(2), YMM, 0, WITH(avx2), "-msm4", "__SM4__", "SM4") \
  ROW(amx_fp16, "amx-fp16", CPUID(7, 1, EAX), BIT(21), TILE, 0, WITH(amx_tile), "-mamx-fp16", "__AMX_FP16__", "AMX_FP16") \
  ROW(avx10_1, "avx10.1", CPUID(7, 1, EDX), BIT(19), ZMM, 0, WITH(avx512cd)(avx512vnni)(avx512vbmi)(avx512vbmi2)(avx512bitalg)(avx512vpopcntdq)(avx512ifma)(avx512bf16)(avx512fp16)(vaes)(vpclmulqdq), "-mavx10.1", "__AVX10_1__", "") \
  ROW(avx10_2, "avx10.2", CPUID(0x24, 0, EBX), VERSION(0, 8, 2), ZMM, 0, WITH(avx10_1), "-mavx10.2", "__AVX10_2__", "") \
  ROW(apx, "apx apxf", CPUID(7, 1, EDX), BIT(21), EGPR, 0, ALONE, "-mapxf", "__APX_F__", "")

#define ISAKIT_X86_64_LEVELS "x86-64 x86-64-v1\0x86-64-v2 sse4\0x86-64-v3 avx2\0x86-64-v4 avx512\0"
#define ISAKIT_X86_64_ALWAYS "sse2 sse mmx cmov fxsr\0"
#define ISAKIT_X86_64_DEFAULTS "x86-64\0x86-64-v2\0x86-64-v3\0x86-64-v4\0"
#define ISAKIT_X86_64_AUTO \
  "x86-64\0" \
  "x86-64-v2\0" \
  "x86-64-v2+aes+pclmul\0" \
  "x86-64-v2+aes+pclmul+sha\0" \
  "x86-64-v3\0" \
  "x86-64-v3+aes+pclmul\0" \
  "x86-64-v3+aes+pclmul+adx\0" \
  "x86-64-v3+aes+pclmul+adx+sha\0" \
  "x86-64-v3+aes+pclmul+adx+sha+vaes+vpclmulqdq\0" \
  "x86-64-v3+aes+pclmul+adx+sha+vaes+vpclmulqdq+gfni+avxvnni\0" \
  "x86-64-v4\0" \
  "x86-64-v4+aes+pclmul+adx\0" \
  "x86-64-v4+aes+pclmul+adx+avx512vnni\0" \
  "x86-64-v4+aes+pclmul+adx+sha+vaes+vpclmulqdq+gfni+avx512vnni+avx512ifma+avx512vbmi+avx512vbmi2+avx512bitalg+avx512vpopcntdq\0" \
  "x86-64-v4+aes+pclmul+adx+sha+vaes+vpclmulqdq+gfni+avx512vnni+avx512ifma+avx512vbmi+avx512vbmi2+avx512bitalg+avx512vpopcntdq+avx512bf16\0" \
  "x86-64-v4+aes+pclmul+adx+sha+vaes+vpclmulqdq+gfni+avx512vnni+avx512ifma+avx512vbmi+avx512vbmi2+avx512bitalg+avx512vpopcntdq+avx512bf16+avxvnni\0" \
  "x86-64-v4+aes+pclmul+adx+sha+vaes+vpclmulqdq+gfni+avx512vnni+avx512ifma+avx512vbmi+avx512vbmi2+avx512bitalg+avx512vpopcntdq+avx512bf16+avxvnni+avx512fp16\0"
#define ISAKIT_X86_64_BASES "x86-64 x86-64\0x86-64-v2 x86-64-v2\0x86-64-v3 x86-64-v3\0x86-64-v4 x86-64-v4\0"

/* g++ 12 offers the intrinsics of most of these only on an Armv8.2 base, which also turns on LSE,
 * CRC and RDM. */
#define ISAKIT_AARCH64_FEATURES(ROW) \
  ROW(crc, "crc crc32", AUXV(HWCAP), BIT(7), PLAIN, 0, ALONE, "+crc", "__ARM_FEATURE_CRC32", "") \
  ROW(lse, "lse atomics", AUXV(HWCAP), BIT(8), PLAIN, 0, ALONE, "+lse", "__ARM_FEATURE_ATOMICS", "") \
  ROW(rdm, "rdm asimdrdm", AUXV(HWCAP), BIT(12), PLAIN, 0, WITH(crc)(lse), "", "__ARM_FEATURE_QRDMX", "") \
  ROW(aes, "aes", AUXV(HWCAP), BIT(3), PLAIN, 0, WITH(pmull), "+aes", "__ARM_FEATURE_AES", "") \
  ROW(pmull, "pmull", AUXV(HWCAP), BIT(4), PLAIN, 0, WITH(aes), "", "", "") \
  ROW(sha1, "sha1", AUXV(HWCAP), BIT(5), PLAIN, 0, WITH(sha2), "", "", "") \
  ROW(sha2, "sha2", AUXV(HWCAP), BIT(6), PLAIN, 0, WITH(sha1), "+sha2", "__ARM_FEATURE_SHA2", "") \
  ROW(sha3, "sha3", AUXV(HWCAP), BIT(17), PLAIN, 0, WITH(sha2)(sha512)(rdm), "+sha3", "__ARM_FEATURE_SHA3", "") \
  ROW(sha512, "sha512", AUXV(HWCAP), BIT(21), PLAIN, 0, WITH(sha3), "", "__ARM_FEATURE_SHA512", "") \
  ROW(rcpc, "rcpc lrcpc", AUXV(HWCAP), BIT(15), PLAIN, 0, WITH(rdm), "+rcpc", "", "") \
  ROW(fphp, "fphp", AUXV(HWCAP), BIT(9), PLAIN, 0, WITH(fp16), "", "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC", "") \
  ROW(fp16, "fp16 asimdhp", AUXV(HWCAP), BIT(10), PLAIN, 0, WITH(fphp)(rdm), "+fp16", "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC", "") \
  ROW(dotprod, "dotprod asimddp", AUXV(HWCAP), BIT(20), PLAIN, 0, WITH(rdm), "+dotprod", "__ARM_FEATURE_DOTPROD", "") \
  ROW(i8mm, "i8mm", AUXV(HWCAP2), BIT(13), PLAIN, 0, WITH(rdm), "+i8mm", "__ARM_FEATURE_MATMUL_INT8", "") \
  ROW(bf16, "bf16", AUXV(HWCAP2), BIT(14), PLAIN, 0, WITH(rdm), "+bf16", "__ARM_FEATURE_BF16_VECTOR_ARITHMETIC", "") \
  ROW(sve, "sve", AUXV(HWCAP), BIT(22), PLAIN, 0, WITH(fp16), "+sve", "__ARM_FEATURE_SVE", "") \
  ROW(sve2, "sve2", AUXV(HWCAP2), BIT(1), PLAIN, 0, WITH(sve), "+sve2", "__ARM_FEATURE_SVE2", "") \
  ROW(fp16fml, "fp16fml asimdfhm fhm", AUXV(HWCAP), BIT(23), PLAIN, 0, WITH(fp16), "+fp16fml", "__ARM_FEATURE_FP16_FML", "") \
  ROW(fcma, "fcma", AUXV(HWCAP), BIT(14), PLAIN, 0, WITH(rdm), "+fcma", "__ARM_FEATURE_COMPLEX", "") \
  ROW(mops, "mops", AUXV(HWCAP2), BIT(43), PLAIN, 0, WITH(rdm), "+mops", "__ARM_FEATURE_MOPS", "") \
  ROW(cssc, "cssc", AUXV(HWCAP2), BIT(34), PLAIN, 0, WITH(rdm), "+cssc", "__ARM_FEATURE_CSSC", "") \
  ROW(sve2_1, "sve2.1 sve2p1", AUXV(HWCAP2), BIT(36), PLAIN, 0, WITH(sve2), "+sve2p1", "__ARM_FEATURE_SVE2p1", "") \
  ROW(sme, "sme", AUXV(HWCAP2), BIT(23), PLAIN, 0, WITH(bf16)(fp16), "+sme", "__ARM_FEATURE_SME", "")

#define ISAKIT_AARCH64_LEVELS "aarch64 arm64\0"
#define ISAKIT_AARCH64_ALWAYS "neon asimd fp\0"
#define ISAKIT_AARCH64_DEFAULTS "aarch64\0aarch64+dotprod\0aarch64+dotprod+sve2\0"
#define ISAKIT_AARCH64_AUTO \
  "aarch64\0" \
  "aarch64+crc\0" \
  "aarch64+crc+aes+sha2\0" \
  "aarch64+dotprod\0" \
  "aarch64+dotprod+fp16+aes+sha2\0" \
  "aarch64+dotprod+fp16+sha3+aes+sha2\0" \
  "aarch64+dotprod+fp16+sha3+i8mm+bf16+aes+sha2\0" \
  "aarch64+dotprod+sve+sha3+i8mm+bf16+aes+sha2\0" \
  "aarch64+dotprod+sve2\0" \
  "aarch64+dotprod+sve2+sha3+i8mm+bf16+aes+sha2\0"
#define ISAKIT_AARCH64_BASES "aarch64 armv8-a\0aarch64+rdm armv8.2-a\0"
/* clang-format on */

#endif

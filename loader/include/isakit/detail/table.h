/* The one table of features. Compile flags, run-time tests, the audit and the manual all come from
 * it, so a new feature is one new row.
 *
 * Sources: the Intel and AMD manuals for CPUID bits, the x86-64 psABI for levels, and the Linux
 * kernel's elf_hwcaps document for Arm.
 *
 * Columns: identifier; name, then other spellings; CPU word and bit; OS state; the level that
 * includes it (0 for none); up to three features that its flag turns on in some supported compiler;
 * compiler flag; predefined macro. Spellings match whatever their case and punctuation. */
#ifndef ISAKIT_DETAIL_TABLE_H
#define ISAKIT_DETAIL_TABLE_H

/* clang-format off */
#define ISAKIT_X86_FEATURES(ROW) \
  ROW(sse3, "sse3 pni", L1_ECX, 0, PLAIN, 2, none, none, none, "-msse3", "__SSE3__") \
  ROW(ssse3, "ssse3", L1_ECX, 9, PLAIN, 2, sse3, none, none, "-mssse3", "__SSSE3__") \
  ROW(sse4_1, "sse4.1", L1_ECX, 19, PLAIN, 2, ssse3, none, none, "-msse4.1", "__SSE4_1__") \
  ROW(sse4_2, "sse4.2", L1_ECX, 20, PLAIN, 2, sse4_1, popcnt, none, "-msse4.2", "__SSE4_2__") \
  ROW(popcnt, "popcnt", L1_ECX, 23, PLAIN, 2, none, none, none, "-mpopcnt", "__POPCNT__") \
  ROW(cx16, "cx16 cmpxchg16b", L1_ECX, 13, PLAIN, 2, none, none, none, "-mcx16", "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16") \
  ROW(lahf, "lahf lahf_lm sahf", EXT_ECX, 0, PLAIN, 2, none, none, none, "-msahf", "__LAHF_SAHF__") \
  ROW(avx, "avx avx1.0", L1_ECX, 28, YMM, 3, sse4_2, xsave, none, "-mavx", "__AVX__") \
  ROW(avx2, "avx2", L7_EBX, 5, YMM, 3, avx, none, none, "-mavx2", "__AVX2__") \
  ROW(bmi1, "bmi1 bmi", L7_EBX, 3, PLAIN, 3, none, none, none, "-mbmi", "__BMI__") \
  ROW(bmi2, "bmi2", L7_EBX, 8, PLAIN, 3, none, none, none, "-mbmi2", "__BMI2__") \
  ROW(f16c, "f16c", L1_ECX, 29, YMM, 3, avx, none, none, "-mf16c", "__F16C__") \
  ROW(fma, "fma fma3", L1_ECX, 12, YMM, 3, avx, none, none, "-mfma", "__FMA__") \
  ROW(lzcnt, "lzcnt abm", EXT_ECX, 5, PLAIN, 3, none, none, none, "-mlzcnt", "__LZCNT__") \
  ROW(movbe, "movbe", L1_ECX, 22, PLAIN, 3, none, none, none, "-mmovbe", "__MOVBE__") \
  ROW(xsave, "xsave osxsave", L1_ECX, 26, XSAVE, 3, none, none, none, "-mxsave", "__XSAVE__") \
  ROW(avx512f, "avx512f", L7_EBX, 16, ZMM, 4, avx2, fma, f16c, "-mavx512f", "__AVX512F__") \
  ROW(avx512bw, "avx512bw", L7_EBX, 30, ZMM, 4, avx512f, none, none, "-mavx512bw", "__AVX512BW__") \
  ROW(avx512cd, "avx512cd", L7_EBX, 28, ZMM, 4, avx512f, none, none, "-mavx512cd", "__AVX512CD__") \
  ROW(avx512dq, "avx512dq", L7_EBX, 17, ZMM, 4, avx512f, none, none, "-mavx512dq", "__AVX512DQ__") \
  ROW(avx512vl, "avx512vl", L7_EBX, 31, ZMM, 4, avx512f, none, none, "-mavx512vl", "__AVX512VL__") \
  ROW(aes, "aes aesni", L1_ECX, 25, PLAIN, 0, none, none, none, "-maes", "__AES__") \
  ROW(pclmul, "pclmul pclmulqdq", L1_ECX, 1, PLAIN, 0, none, none, none, "-mpclmul", "__PCLMUL__") \
  ROW(sha, "sha sha_ni", L7_EBX, 29, PLAIN, 0, none, none, none, "-msha", "__SHA__") \
  ROW(gfni, "gfni", L7_ECX, 8, PLAIN, 0, none, none, none, "-mgfni", "__GFNI__") \
  ROW(vaes, "vaes", L7_ECX, 9, YMM, 0, avx2, aes, none, "-mvaes", "__VAES__") \
  ROW(vpclmulqdq, "vpclmulqdq", L7_ECX, 10, YMM, 0, avx, pclmul, none, "-mvpclmulqdq", "__VPCLMULQDQ__") \
  ROW(adx, "adx", L7_EBX, 19, PLAIN, 0, none, none, none, "-madx", "__ADX__") \
  ROW(rdrand, "rdrand rdrnd", L1_ECX, 30, PLAIN, 0, none, none, none, "-mrdrnd", "__RDRND__") \
  ROW(rdseed, "rdseed", L7_EBX, 18, PLAIN, 0, none, none, none, "-mrdseed", "__RDSEED__") \
  ROW(avx512vnni, "avx512vnni", L7_ECX, 11, ZMM, 0, avx512f, none, none, "-mavx512vnni", "__AVX512VNNI__") \
  ROW(avx512vbmi, "avx512vbmi", L7_ECX, 1, ZMM, 0, avx512bw, none, none, "-mavx512vbmi", "__AVX512VBMI__") \
  ROW(avx512vbmi2, "avx512vbmi2", L7_ECX, 6, ZMM, 0, avx512bw, none, none, "-mavx512vbmi2", "__AVX512VBMI2__") \
  ROW(avx512bitalg, "avx512bitalg", L7_ECX, 12, ZMM, 0, avx512bw, none, none, "-mavx512bitalg", "__AVX512BITALG__") \
  ROW(avx512vpopcntdq, "avx512vpopcntdq", L7_ECX, 14, ZMM, 0, avx512f, none, none, "-mavx512vpopcntdq", "__AVX512VPOPCNTDQ__") \
  ROW(avx512ifma, "avx512ifma", L7_EBX, 21, ZMM, 0, avx512f, none, none, "-mavx512ifma", "__AVX512IFMA__") \
  ROW(avx512bf16, "avx512bf16", L71_EAX, 5, ZMM, 0, avx512bw, none, none, "-mavx512bf16", "__AVX512BF16__") \
  ROW(avx512fp16, "avx512fp16", L7_EDX, 23, ZMM, 0, avx512bw, avx512dq, avx512vl, "-mavx512fp16", "__AVX512FP16__") \
  ROW(avxvnni, "avxvnni", L71_EAX, 4, YMM, 0, avx2, none, none, "-mavxvnni", "__AVXVNNI__") \
  ROW(avxifma, "avxifma", L71_EAX, 23, YMM, 0, avx2, none, none, "-mavxifma", "__AVXIFMA__") \
  ROW(amx_tile, "amx-tile", L7_EDX, 24, TILE, 0, xsave, none, none, "-mamx-tile", "__AMX_TILE__") \
  ROW(amx_int8, "amx-int8", L7_EDX, 25, TILE, 0, amx_tile, none, none, "-mamx-int8", "__AMX_INT8__") \
  ROW(amx_bf16, "amx-bf16", L7_EDX, 22, TILE, 0, amx_tile, none, none, "-mamx-bf16", "__AMX_BF16__") \
  ROW(sse4a, "sse4a", EXT_ECX, 6, PLAIN, 0, sse3, none, none, "-msse4a", "__SSE4A__") \
  ROW(fma4, "fma4", EXT_ECX, 16, YMM, 0, avx, sse4a, none, "-mfma4", "__FMA4__") \
  ROW(xop, "xop", EXT_ECX, 11, YMM, 0, fma4, none, none, "-mxop", "__XOP__") \
  ROW(tbm, "tbm", EXT_ECX, 21, PLAIN, 0, none, none, none, "-mtbm", "__TBM__") \
  ROW(avx512er, "avx512er", L7_EBX, 27, ZMM, 0, avx512f, none, none, "-mavx512er", "__AVX512ER__") \
  ROW(clflushopt, "clflushopt", L7_EBX, 23, PLAIN, 0, none, none, none, "-mclflushopt", "__CLFLUSHOPT__") \
  ROW(clwb, "clwb", L7_EBX, 24, PLAIN, 0, none, none, none, "-mclwb", "__CLWB__") \
  ROW(rtm, "rtm", L7_EBX, 11, PLAIN, 0, none, none, none, "-mrtm", "__RTM__") \
  ROW(pku, "pku ospke", L7_ECX, 4, PLAIN, 0, none, none, none, "-mpku", "__PKU__") \
  ROW(rdpid, "rdpid", L7_ECX, 22, PLAIN, 0, none, none, none, "-mrdpid", "__RDPID__") \
  ROW(waitpkg, "waitpkg", L7_ECX, 5, PLAIN, 0, none, none, none, "-mwaitpkg", "__WAITPKG__")

/* g++ 12 offers the intrinsics of most of these only on an Armv8.2 base, which also turns on LSE,
 * CRC and RDM. The flag is the modifier that follows the base in -march. */
#define ISAKIT_ARM_FEATURES(ROW) \
  ROW(crc, "crc crc32", HWCAP, 7, PLAIN, 0, none, none, none, "+crc", "__ARM_FEATURE_CRC32") \
  ROW(lse, "lse atomics", HWCAP, 8, PLAIN, 0, none, none, none, "+lse", "__ARM_FEATURE_ATOMICS") \
  ROW(rdm, "rdm asimdrdm", HWCAP, 12, PLAIN, 0, crc, lse, none, "", "__ARM_FEATURE_QRDMX") \
  ROW(aes, "aes", HWCAP, 3, PLAIN, 0, pmull, none, none, "+aes", "__ARM_FEATURE_AES") \
  ROW(pmull, "pmull", HWCAP, 4, PLAIN, 0, aes, none, none, "", "") \
  ROW(sha1, "sha1", HWCAP, 5, PLAIN, 0, sha2, none, none, "", "") \
  ROW(sha2, "sha2", HWCAP, 6, PLAIN, 0, sha1, none, none, "+sha2", "__ARM_FEATURE_SHA2") \
  ROW(sha3, "sha3", HWCAP, 17, PLAIN, 0, sha2, sha512, rdm, "+sha3", "__ARM_FEATURE_SHA3") \
  ROW(sha512, "sha512", HWCAP, 21, PLAIN, 0, sha3, none, none, "", "__ARM_FEATURE_SHA512") \
  ROW(rcpc, "rcpc lrcpc", HWCAP, 15, PLAIN, 0, rdm, none, none, "+rcpc", "") \
  ROW(fphp, "fphp", HWCAP, 9, PLAIN, 0, fp16, none, none, "", "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC") \
  ROW(fp16, "fp16 asimdhp", HWCAP, 10, PLAIN, 0, fphp, rdm, none, "+fp16", "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC") \
  ROW(dotprod, "dotprod asimddp", HWCAP, 20, PLAIN, 0, rdm, none, none, "+dotprod", "__ARM_FEATURE_DOTPROD") \
  ROW(i8mm, "i8mm", HWCAP2, 13, PLAIN, 0, rdm, none, none, "+i8mm", "__ARM_FEATURE_MATMUL_INT8") \
  ROW(bf16, "bf16", HWCAP2, 14, PLAIN, 0, rdm, none, none, "+bf16", "__ARM_FEATURE_BF16_VECTOR_ARITHMETIC") \
  ROW(sve, "sve", HWCAP, 22, PLAIN, 0, fp16, none, none, "+sve", "__ARM_FEATURE_SVE") \
  ROW(sve2, "sve2", HWCAP2, 1, PLAIN, 0, sve, none, none, "+sve2", "__ARM_FEATURE_SVE2")
/* clang-format on */

/* Levels in rising order, each with its other spellings. */
#define ISAKIT_X86_LEVELS "x86-64 x86-64-v1\0x86-64-v2 sse4\0x86-64-v3 avx2\0x86-64-v4 avx512\0"
#define ISAKIT_ARM_LEVELS "aarch64 arm64\0"

/* What every CPU of the architecture has. */
#define ISAKIT_X86_ALWAYS "sse2 sse mmx cmov fxsr\0"
#define ISAKIT_ARM_ALWAYS "neon asimd fp\0"

#endif

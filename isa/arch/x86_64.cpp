// x86-64. The levels are the psABI's.
#include <isakit/detail/cpus.def>

#include "isa/architecture.hpp"

namespace isakit {

void describe_x86_64(Architecture& it) {
  it.title = "x86-64";
  it.status = isakit_x86_64_status;

  it.often_hidden = ISAKIT_X86_64_OFTEN_HIDDEN;
  it.outside_levels = "rdtscp fsgsbase xsavec";
  it.used_on_request =
      "adx aes amx-bf16 amx-fp16 amx-int8 amx-tile clflushopt clwb fsgsbase pclmul pku rdpid "
      "rdrand "
      "rdseed rdtscp rtm sha sha512 sm3 sm4 vaes vpclmulqdq waitpkg xsave xsavec";
  it.cpu_tests = "*cpuid* *xgetbv __builtin_cpu_* isprocessorfeaturepresent";

  it.macro = "__x86_64__";
  it.other_isa_switches =
      "arch=* cpu=* needed sse4 sse5 sse2avx 3dnow* abm amx-* apx* avx10* avx512* cldemote clzero "
      "cmpccxadd crc32 enqcmd evex512 hle hreset invpcid kl lwp movdir* movrs mwait* pconfig "
      "prefetchi prefetchwt1 prfchw ptwrite raoint rdpru serialize sgx tsxldtrk uintr usermsr "
      "wbnoinvd widekl xsave*";
  it.has_windows = true;
  it.loader_flags = {"-fcf-protection=none"};
  it.vector_widths = {{"", 16}, {"avx", 32}, {"avx512f", 64}};
  it.highway_needs = "aes pclmul";
  it.highway_waiver = "HWY_DISABLE_PCLMUL_AES";

  it.generations = {{"x86-64", ""},
                    {"x86-64-v2", "Intel Nehalem, AMD Bulldozer"},
                    {"x86-64-v2+avx", "Intel Sandy Bridge, AMD Bulldozer"},
                    {"x86-64-v3", "Intel Haswell, AMD Excavator"},
                    {"x86-64-v4", "Intel Skylake-SP, AMD Zen 4"}};
  it.matrix_isas = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  it.register_features = "xsave avx avx512f";
  it.silent_features = "lzcnt";  // an older CPU takes it for BSR
  it.incidental_features =
      "rdseed pku rdpid waitpkg clwb clflushopt rtm sse4a sha fma4 xop tbm gfni vaes vpclmulqdq "
      "avxvnni avxifma amx-tile amx-int8 amx-bf16 amx-fp16 rdtscp fsgsbase xsavec avxvnniint8 "
      "avxvnniint16 avxneconvert sha512 sm3 sm4 avx10.1 avx10.2 apx";
  it.reencoding_feature = "avx";
  it.reencoding_isa = "x86-64-v3";

  it.dwarf_stack_pointer = 7;
  it.pe_machine = 0x8664;
  it.macho_cpu_type = 0x01000007;
  it.macho_thread_pc = 16;
  it.elf_machine = 62;
  it.elf_relocations = {1, 5, 6, 7, 8, 37};
  it.largest_page = 0x1000;
  it.loader_platforms = {{"haswell", "x86-64-v3", "sse4a"}};  // only for Intel's CPUs
  it.elf_protection_property = 0xc0000002;
  it.elf_isa_properties = {0xc0008001, 0xc0008002, 0xc0010001, 0xc0010002};
  it.elf_level_property = 0xc0008002;

  it.cpu_models = {ISAKIT_X86_64_CPUS(ISAKIT_CPU_MODEL_ROW)};
}

}  // namespace isakit

// x86-64. The levels are the psABI's, and a CPU's signature is EAX of CPUID leaf 1.
#include "isa/architecture.hpp"

namespace isakit {

void describe_x86_64(Architecture& it) {
  it.title = "x86-64";
  it.status = isakit_x86_64_status;

  it.often_hidden = "clflushopt clwb pku rdpid rdseed rtm waitpkg";
  it.used_on_request =
      "adx aes amx-bf16 amx-int8 amx-tile clflushopt clwb pclmul pku rdpid rdrand rdseed rtm sha "
      "vaes vpclmulqdq waitpkg xsave";
  it.cpu_tests = "*cpuid* *xgetbv __builtin_cpu_* isprocessorfeaturepresent";

  it.macro = "__x86_64__";
  it.other_isa_switches =
      "arch=* cpu=* needed sse4 sse5 sse2avx 3dnow* abm amx-* apx* avx10* avx512* avxneconvert "
      "avxvnni* cldemote clzero cmpccxadd crc32 enqcmd evex512 fsgsbase hle hreset invpcid kl lwp "
      "movdir* movrs mwait* pconfig prefetchi prefetchwt1 prfchw ptwrite raoint rdpru serialize "
      "sgx "
      "sha512 sm3 sm4 tsxldtrk uintr usermsr wbnoinvd widekl xsave*";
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
  it.incidental_features = "rdseed pku rdpid waitpkg clwb clflushopt rtm sse4a sha";
  it.reencoding_feature = "avx";
  it.reencoding_isa = "x86-64-v3";

  it.dwarf_stack_pointer = 7;
  it.pe_machine = 0x8664;
  it.elf_machine = 62;
  it.elf_relocations = {1, 5, 6, 7, 8, 37};
  it.largest_page = 0x1000;
  it.elf_protection_property = 0xc0000002;
  it.elf_isa_properties = {0xc0008001, 0xc0008002, 0xc0010001, 0xc0010002};
  it.elf_level_property = 0xc0008002;

  // Pentiums and Celerons before 2020 lack AVX. RTM is left out, since microcode updates have
  // turned it off on most parts.
  // clang-format off
  it.cpu_models = {
    {"nocona", Maker::intel, 0x00F41, "x86-64", "sse3 cx16"},
    {"core2 conroe merom core2duo", Maker::intel, 0x006F6, "nocona", "ssse3 lahf"},
    {"penryn wolfdale", Maker::intel, 0x10676, "core2", "sse4.1"},
    {"nehalem corei7", Maker::intel, 0x106A5, "x86-64-v2", ""},
    {"westmere", Maker::intel, 0x206C2, "nehalem", "aes pclmul"},
    {"sandybridge corei7-avx", Maker::intel, 0x206A7, "westmere", "avx xsave"},
    {"ivybridge core-avx-i", Maker::intel, 0x306A9, "sandybridge", "f16c rdrand"},
    {"haswell core-avx2", Maker::intel, 0x306C3, "x86-64-v3", "aes pclmul rdrand"},
    {"broadwell", Maker::intel, 0x306D4, "haswell", "adx rdseed"},
    {"skylake skylake-client kabylake coffeelake cometlake", Maker::intel, 0x506E3, "broadwell", "clflushopt"},
    {"skylake-avx512 skylake-server skylake-x skx", Maker::intel, 0x50654, "skylake", "avx512f avx512bw avx512cd avx512dq avx512vl clwb pku"},
    {"cascadelake cascadelake-server", Maker::intel, 0x50657, "skylake-avx512", "avx512vnni"},
    {"cooperlake", Maker::intel, 0x5065B, "cascadelake", "avx512bf16"},
    {"cannonlake", Maker::intel, 0x60663, "skylake", "avx512f avx512bw avx512cd avx512dq avx512vl avx512ifma avx512vbmi sha pku"},
    {"icelake-client icelake", Maker::intel, 0x706E5, "cannonlake", "avx512vnni avx512vbmi2 avx512bitalg avx512vpopcntdq gfni vaes vpclmulqdq rdpid"},
    {"icelake-server", Maker::intel, 0x606A6, "icelake-client", "clwb"},
    {"tigerlake", Maker::intel, 0x806C1, "icelake-client", "clwb"},
    {"rocketlake", Maker::intel, 0xA0671, "icelake-client", ""},
    {"sapphirerapids emeraldrapids", Maker::intel, 0x806F8, "icelake-server", "avx512bf16 avx512fp16 avxvnni amx-tile amx-int8 amx-bf16 waitpkg"},
    {"graniterapids", Maker::intel, 0xA06D1, "sapphirerapids", ""},
    {"alderlake raptorlake meteorlake gracemont", Maker::intel, 0x90672, "skylake", "avxvnni clwb gfni pku rdpid sha vaes vpclmulqdq waitpkg"},
    {"arrowlake arrowlake-s lunarlake pantherlake", Maker::intel, 0xC0662, "alderlake", "avxifma"},
    {"sierraforest grandridge clearwaterforest", Maker::intel, 0xA06F3, "alderlake", "avxifma"},
    {"knl knightslanding", Maker::intel, 0x50671, "broadwell", "avx512f avx512cd avx512er"},
    {"knm knightsmill", Maker::intel, 0x80650, "knl", "avx512vpopcntdq"},
    {"bonnell atom", Maker::intel, 0x106CA, "core2", "movbe"},
    {"silvermont slm airmont", Maker::intel, 0x30678, "westmere", "movbe rdrand"},
    {"goldmont denverton apollolake", Maker::intel, 0x506C9, "silvermont", "xsave sha rdseed clflushopt"},
    {"goldmont-plus geminilake", Maker::intel, 0x706A1, "goldmont", "rdpid"},
    {"tremont snowridge jasperlake", Maker::intel, 0x906C0, "goldmont-plus", "clwb gfni waitpkg"},

    {"k8 opteron athlon64 athlon-fx", Maker::amd, 0x000F48, "x86-64", ""},
    {"k8-sse3 opteron-sse3 athlon64-sse3", Maker::amd, 0x020F32, "k8", "sse3"},
    {"amdfam10 k10 barcelona phenom opteron_g3", Maker::amd, 0x100F23, "k8-sse3", "cx16 lahf popcnt lzcnt sse4a"},
    {"btver1 bobcat", Maker::amd, 0x500F10, "amdfam10", "ssse3"},
    {"btver2 jaguar puma", Maker::amd, 0x700F01, "btver1", "sse4.1 sse4.2 aes pclmul avx xsave bmi1 f16c movbe"},
    {"bdver1 bulldozer opteron_g4", Maker::amd, 0x600F12, "btver1", "sse4.1 sse4.2 aes pclmul avx xsave fma4 xop"},
    {"bdver2 piledriver opteron_g5", Maker::amd, 0x600F20, "bdver1", "bmi1 f16c fma tbm"},
    {"bdver3 steamroller", Maker::amd, 0x630F01, "bdver2", ""},
    {"bdver4 excavator", Maker::amd, 0x660F01, "bdver3", "avx2 bmi2 movbe rdrand"},
    {"znver1 zen zen1 epyc naples dhyana", Maker::amd, 0x800F12, "x86-64-v3", "aes pclmul rdrand rdseed adx sha sse4a clflushopt"},
    {"znver2 zen2 epyc-rome rome", Maker::amd, 0x830F10, "znver1", "clwb rdpid"},
    {"znver3 zen3 epyc-milan milan", Maker::amd, 0xA00F11, "znver2", "pku vaes vpclmulqdq"},
    {"znver4 zen4 epyc-genoa genoa", Maker::amd, 0xA10F11, "znver3", "avx512f avx512bw avx512cd avx512dq avx512vl avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq avx512bf16 gfni"},
    {"znver5 zen5 epyc-turin turin", Maker::amd, 0xB00F21, "znver4", "avxvnni"},

    {"kvm64", Maker::hypervisor, 0, "x86-64", "sse3 cx16"},
    {"qemu64", Maker::hypervisor, 0, "kvm64", "lahf"},
    {"opteron_g1", Maker::hypervisor, 0, "x86-64", "sse3"},
    {"opteron_g2", Maker::hypervisor, 0, "qemu64", ""},
    {"x86-64-v2-AES", Maker::hypervisor, 0, "x86-64-v2", "aes"},
  };
  // clang-format on
}

}  // namespace isakit

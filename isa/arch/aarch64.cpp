// AArch64. It has one level, since its features form no ladder: the A64FX has SVE without dotprod,
// and Apple's M2 has i8mm without SVE.
#include <isakit/detail/cpus.def>

#include "isa/architecture.hpp"

namespace isakit {

void describe_aarch64(Architecture& it) {
  it.title = "AArch64";
  it.status = isakit_aarch64_status;

  it.often_hidden = ISAKIT_AARCH64_OFTEN_HIDDEN;
  it.used_on_request = "aes crc pmull sha1 sha2 sme";
  it.cpu_tests = "getauxval __builtin_cpu_*";

  it.macro = "__aarch64__";
  it.other_isa_switches = "arch=* cpu=* sve-vector-bits=*";
  it.loader_flags = {"-mno-outline-atomics"};
  it.vector_widths = {{"", 16}};  // SVE's types cannot be named without SVE
  it.every_cpu_fuses = true;

  it.generations = {{"aarch64", ""}};
  it.matrix_isas = {"aarch64", "aarch64+crc+lse", "aarch64+dotprod", "aarch64+dotprod+sve2"};
  it.register_features = "sve";
  it.incidental_features = "mops cssc sve2.1 sme";
  it.mode_feature = "sme";
  it.features_in_mode = "sve sve2 sve2.1";

  it.instruction_alignment = 4;
  it.dwarf_stack_pointer = 31;
  it.pe_machine = 0xAA64;
  it.macho_cpu_type = 0x0100000C;
  it.macho_thread_pc = 32;
  it.elf_machine = 183;
  it.elf_relocations = {257, 1024, 1025, 1026, 1027, 1032};
  it.largest_page = 0x10000;
  it.elf_protection_property = 0xc0000000;

  it.cpu_models = {ISAKIT_AARCH64_CPUS(ISAKIT_CPU_MODEL_ROW)};
}

}  // namespace isakit

// AArch64. It has one level, since its features form no ladder: the A64FX has SVE without dotprod,
// and Apple's M2 has i8mm without SVE.
#include "isa/architecture.hpp"

namespace isakit {

void describe_aarch64(Architecture& it) {
  it.title = "AArch64";
  it.status = isakit_aarch64_status;

  it.used_on_request = "aes crc pmull sha1 sha2";
  it.cpu_tests = "getauxval __builtin_cpu_*";

  it.macro = "__aarch64__";
  it.other_isa_switches = "arch=* cpu=* sve-vector-bits=*";
  it.loader_flags = {"-mno-outline-atomics"};
  it.vector_widths = {{"", 16}};  // SVE's types cannot be named without SVE
  it.every_cpu_fuses = true;

  it.generations = {{"aarch64", ""}};
  it.matrix_isas = {"aarch64", "aarch64+crc+lse", "aarch64+dotprod", "aarch64+dotprod+sve2"};
  it.register_features = "sve";

  it.instruction_alignment = 4;
  it.dwarf_stack_pointer = 31;
  it.elf_machine = 183;
  it.elf_relocations = {257, 1024, 1025, 1026, 1027, 1032};
  it.largest_page = 0x10000;
  it.elf_protection_property = 0xc0000000;

  // clang-format off
  it.cpu_models = {
    {"cortex-a53 cortex-a57", Maker::other, 0, "aarch64", "crc aes pmull sha1 sha2"},
    {"cortex-a72 graviton", Maker::other, 0, "cortex-a53", ""},
    {"raspberry-pi-4 raspberry-pi-3", Maker::other, 0, "aarch64", "crc"},
    {"thunderx2 thunderx2t99", Maker::other, 0, "cortex-a53", "lse rdm"},
    {"cortex-a55", Maker::other, 0, "thunderx2", "fp16 fphp dotprod rcpc"},
    {"cortex-a76 cortex-a78 raspberry-pi-5", Maker::other, 0, "cortex-a55", ""},
    {"neoverse-n1 graviton2 altra", Maker::other, 0, "cortex-a55", ""},
    {"neoverse-v1 graviton3", Maker::other, 0, "neoverse-n1", "sha3 sha512 i8mm bf16 sve"},
    {"neoverse-n2", Maker::other, 0, "neoverse-v1", "sve2"},
    {"neoverse-v2 graviton4 grace", Maker::other, 0, "neoverse-v1", "sve2"},
    {"a64fx", Maker::other, 0, "aarch64", "crc sha1 sha2 lse rdm fp16 fphp sve"},
    {"apple-m1 m1", Maker::other, 0, "cortex-a55", "sha3 sha512"},
    {"apple-m2 m2 apple-m3 m3 apple-m4 m4", Maker::other, 0, "apple-m1", "i8mm bf16"},
    {"ampere1 ampere1a ampereone", Maker::other, 0, "apple-m2", ""},
  };
  // clang-format on
}

}  // namespace isakit

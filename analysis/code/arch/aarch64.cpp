// AArch64, from the encodings in the Arm Architecture Reference Manual. Only control flow,
// addresses and extensions matter here, and those are a few masks on a fixed-width word.
#include <fmt/core.h>

#include <cstring>
#include <vector>

#include "analysis/code/arch/aarch64/operations.hpp"
#include "analysis/code/instruction_set.hpp"

namespace isakit {
namespace {

struct Row {
  std::uint32_t mask, value;
  std::string_view features;
  std::string_view name;
};

// The first row that matches counts. Pointer authentication and BTI in hint space need nothing.
constexpr Row rows[] = {
    {0x3FA07C00, 0x08A07C00, "lse", "cas"},
    {0xBFA07C00, 0x08207C00, "lse", "casp"},
    {0x3FFFFC00, 0x38BFC000, "rcpc", "ldapr"},
    {0x3F20FC00, 0x38208000, "lse", "swp"},
    {0x3F20FC00, 0x38200000, "lse", "ldadd"},
    {0x3F20FC00, 0x38201000, "lse", "ldclr"},
    {0x3F20FC00, 0x38202000, "lse", "ldeor"},
    {0x3F20FC00, 0x38203000, "lse", "ldset"},
    {0x3F20CC00, 0x38204000, "lse", "atomic minimum or maximum"},
    {0x3F200C00, 0x19000000, "rcpc ?", "ldapur or stlur"},
    {0x3F200C00, 0x38200000, "?", "later atomic instruction"},
    {0xFF200C00, 0x19200000, "?", "128-bit atomic instruction"},
    {0x3FA08000, 0x08800000, "?", "ldlar or stllr"},
    {0x7FE0E000, 0x1AC04000, "crc", "crc32"},

    {0x7FFFF800, 0x5AC01800, "?", "ctz or cnt"},
    {0x7FFFFC00, 0x5AC02000, "?", "abs"},
    {0x7FF00000, 0x11C00000, "?", "integer minimum or maximum"},
    {0x7FE0F000, 0x1AC06000, "?", "integer minimum or maximum"},
    {0xFFFFBC1F, 0x3A00080D, "?", "setf8 or setf16"},
    {0xFFE07C10, 0xBA000400, "?", "rmif"},
    {0xFFFFFF9F, 0xD500401F, "?", "cfinv, xaflag or axflag"},
    {0xFFFFFFFF, 0xD50330FF, "?", "sb"},
    {0xFFFFFFC0, 0xD5031000, "?", "wfet or wfit"},
    {0xFFFFFFC0, 0xD53B2400, "?", "read of a random number"},
    {0xFFFFF0FF, 0xD503407F, "?", "smstart or smstop"},
    {0xFF000010, 0x54000010, "?", "bc.cond"},
    {0xFF200400, 0xF8200400, "?", "authenticated load"},
    {0xFFE0FC00, 0x9AC03000, "?", "pacga"},
    {0xBFC00000, 0x91800000, "?", "addg or subg"},
    {0xFFE0F800, 0x9AC01000, "?", "irg or gmi"},
    {0xDFE0FC00, 0x9AC00000, "?", "subp"},
    {0xFF400000, 0x69000000, "?", "stgp"},
    {0xFFC00000, 0x68800000, "?", "stgp"},
    {0x9FE0E000, 0x9A002000, "?", "addpt or subpt"},
    {0xFFE00000, 0x9B600000, "?", "maddpt or msubpt"},
    {0x3F200C00, 0x19000800, "?", "ldiapp, stilp, ldapr or stlr"},
    {0x3F200C00, 0x1D000800, "?", "ldapur or stlur of a vector"},
    {0xBFBFFC00, 0x0D018400, "?", "ldap1 or stl1"},
    {0x3F200C00, 0x1D000400, "?", "memory copy or set"},
    {0xFF200000, 0x59200000, "?", "checked atomic instruction"},
    {0xFF200000, 0x19200000, "?", "checked atomic instruction"},
    {0xFFC0001F, 0x5500001F, "?", "authenticated return"},
    {0xFF80001F, 0xF380001F, "?", "pointer authentication"},
    {0xFFC00000, 0xD5400000, "?", "128-bit system instruction"},

    {0xFFFFCC00, 0x4E284800, "aes", "AES round"},
    {0xBFE0FC00, 0x0EE0E000, "pmull", "pmull"},
    {0xFFE0CC00, 0x5E000000, "sha1", "SHA-1 round"},
    {0xFFE0CC00, 0x5E004000, "sha2", "SHA-256 round"},
    {0xFFFFEC00, 0x5E280800, "sha1", "SHA-1 schedule"},
    {0xFFFFFC00, 0x5E282800, "sha2", "sha256su0"},
    {0xFFE0FC00, 0xCE608C00, "sha3", "rax1"},
    {0xFFE0F000, 0xCE608000, "sha512", "SHA-512 round"},
    {0xFFFFFC00, 0xCEC08000, "sha512", "sha512su0"},
    {0xFFC08000, 0xCE000000, "sha3", "eor3 or bcax"},
    {0xFFE00000, 0xCE800000, "sha3", "xar"},
    {0xFF000000, 0xCE000000, "?", "SM3 or SM4"},

    {0xBFE0FC00, 0x0E809400, "dotprod", "sdot"},
    {0xBFE0FC00, 0x2E809400, "dotprod", "udot"},
    {0xBFC0F400, 0x0F80E000, "dotprod", "sdot"},
    {0xBFC0F400, 0x2F80E000, "dotprod", "udot"},
    {0xAF20F400, 0x2E008400, "rdm", "sqrdmlah or sqrdmlsh"},
    {0xAF00D400, 0x2F00D000, "rdm", "sqrdmlah or sqrdmlsh"},
    {0xDFE0F400, 0x4E80A400, "i8mm", "smmla, ummla or usmmla"},
    {0xBFE0FC00, 0x0E809C00, "i8mm", "usdot"},
    {0xBF40F400, 0x0F00F000, "i8mm", "usdot or sudot"},
    {0xBF40F400, 0x0F40F000, "bf16", "bfdot or bfmlal"},
    {0xBF60FC00, 0x2E40FC00, "bf16", "bfdot or bfmlal"},
    {0xFFE0FC00, 0x6E40EC00, "bf16", "bfmmla"},
    {0xBFFFFC00, 0x0EA16800, "bf16", "bfcvtn"},
    {0xFFFFFC00, 0x1E634000, "bf16", "bfcvt"},

    {0xFFFE7C00, 0x1EE24000, "", "fcvt"},  // converting from half precision is in Armv8.0
    {0x7EC00000, 0x1EC00000, "fphp", "scalar half-precision arithmetic"},
    {0xFFFFFC00, 0x1E7E0000, "rdm ?", "fjcvtzs"},
    {0xFFBE7C00, 0x1E284000, "rdm ?", "frint32 or frint64"},
    {0x7E000000, 0x1E000000, "", "scalar arithmetic"},  // which the next masks would take in
    {0x8F60C400, 0x0E400400, "fp16", "half-precision arithmetic"},
    {0x8F7E0C00, 0x0E780800, "fp16", "half-precision arithmetic"},
    {0xAF7ECC00, 0x0E30C800, "fp16", "half-precision reduction"},
    {0x8FC03400, 0x0F001000, "fp16", "half-precision arithmetic by element"},
    {0x8FF0FC00, 0x0F10E400, "fp16", "half-precision conversion"},
    {0x8FF0FC00, 0x0F10FC00, "fp16", "half-precision conversion"},
    {0xBFF8FC00, 0x0F00FC00, "fp16", "half-precision fmov"},
    {0xBF60FC00, 0x0E20EC00, "fp16 ?", "fmlal or fmlsl"},
    {0xBF60FC00, 0x2E20CC00, "fp16 ?", "fmlal2 or fmlsl2"},
    {0xBFC0B400, 0x0F800000, "fp16 ?", "fmlal or fmlsl"},
    {0xBFC0B400, 0x2F808000, "fp16 ?", "fmlal2 or fmlsl2"},
    {0xBF20C400, 0x2E00C400, "rdm ?", "fcmla or fcadd"},
    {0xBF009400, 0x2F001000, "rdm ?", "fcmla"},
    {0x9FBFEC00, 0x0E21E800, "rdm ?", "frint32 or frint64"},
    {0xFFFF8000, 0xDAC10000, "rdm ?", "pointer authentication"},
    {0xFE9FF800, 0xD61F0800, "rdm ?", "authenticated branch"},
    {0x3B200C00, 0x19000400, "rdm ?", "memory copy or set"},
    {0xFF200000, 0xD9200000, "rdm ?", "memory tagging"},
    {0x9FA0FC00, 0x0EA0DC00, "?", "famax or famin"},
    {0xBFA0FC00, 0x2EA0FC00, "?", "fscale"},
    {0xBF208400, 0x0E008400, "?", "8-bit floating-point arithmetic"},
    {0xBF00F400, 0x0F000000, "?", "8-bit floating-point arithmetic"},
    {0xBF80F400, 0x2F008000, "?", "8-bit floating-point arithmetic"},
    {0xBF3FFC00, 0x2E217800, "?", "8-bit floating-point conversion"},
    {0xFF608C00, 0x4E400000, "?", "luti2 or luti4"},
    {0xFFE08C00, 0x4E800000, "?", "luti2"},
    {0xFFE0001F, 0xD4600000, "?", "tcancel"},

    {0xFF20FC00, 0x45009800, "sve i8mm", "SVE smmla, ummla or usmmla"},
    {0xFFE0FC00, 0x44807800, "sve i8mm", "SVE usdot"},
    {0xFFE0F800, 0x44A01800, "sve i8mm", "SVE usdot or sudot"},
    {0xFFE0FC00, 0x6460E400, "sve bf16", "SVE bfmmla"},
    {0xFFE0FC00, 0x64608000, "sve bf16", "SVE bfdot"},
    {0xFFE0FC00, 0x64604000, "sve bf16", "SVE bfdot"},
    {0xFFE0F800, 0x64E08000, "sve bf16", "SVE bfmlal"},
    {0xFFE0F000, 0x64E04000, "sve bf16", "SVE bfmlal"},
    {0xFEFFE000, 0x648AA000, "sve bf16", "SVE bfcvt"},
    {0xFF00F800, 0x44000000, "sve", "SVE sdot or udot"},
    {0xFE000000, 0x44000000, "sve2", "SVE2 integer arithmetic"},
    {0xFF20E000, 0x04206000, "sve2", "SVE2 multiplication"},
    {0xFF20FC00, 0x04203400, "sve2", "SVE2 xar"},
    {0xFF20F800, 0x04203800, "sve2", "SVE2 bitwise select"},
    {0xFF3EE000, 0x04068000, "sve2", "SVE2 shift"},
    {0xFF3CE000, 0x040C8000, "sve2", "SVE2 shift"},
    {0xFF20F800, 0x05202800, "sve2", "SVE2 tbl or tbx"},
    {0xFFE0E000, 0x05600000, "sve2", "SVE2 ext"},
    {0xFF3FE000, 0x052D8000, "sve2", "SVE2 splice"},
    {0xFF20E400, 0x25200000, "sve2", "SVE2 while"},
    {0xFF20FC00, 0x25203000, "sve2", "SVE2 whilewr or whilerw"},
    {0xFF38E000, 0x64108000, "sve2", "SVE2 pairwise arithmetic"},
    {0xFF3CE000, 0x6408A000, "sve2", "SVE2 conversion"},
    {0xFFFFE000, 0x650AA000, "sve2", "SVE2 fcvtx"},
    {0xFFF9E000, 0x6518A000, "sve2", "SVE2 flogb"},
    {0xFFE0D000, 0x64A04000, "sve2", "SVE2 fmlal or fmlsl"},
    {0xFFE0D800, 0x64A08000, "sve2", "SVE2 fmlal or fmlsl"},
    {0xFE60C000, 0x84008000, "sve2", "SVE2 non-temporal gather"},
    {0xFE60A000, 0xC4008000, "sve2", "SVE2 non-temporal gather"},
    {0xFE20E000, 0xE4002000, "sve2", "SVE2 non-temporal scatter"},
    {0x1E000000, 0x04000000, "sve", "SVE instruction"},
    {0x9E000000, 0x80000000, "bf16 ?", "SME instruction"},
};

struct Extension {
  const Row* row;
  FeatureSet needs;
};

const Extension* extension_of(std::uint32_t word) {
  static const auto by_top_byte = [] {
    std::array<std::vector<Extension>, 256> table;
    for (const Row& row : rows) {
      const FeatureSet needs = features_named(Arch::aarch64, row.features);
      for (std::uint32_t top = 0; top < table.size(); ++top) {
        if ((top & row.mask >> 24) == row.value >> 24) table[top].push_back({&row, needs});
      }
    }
    return table;
  }();
  for (const Extension& extension : by_top_byte[word >> 24]) {
    if ((word & extension.row->mask) == extension.row->value) return &extension;
  }
  return nullptr;
}

void read_flow(ArmWord word, Instruction& instruction) {
  const auto transfer = [&](Flow flow, int low, int count) {
    instruction.flow = flow;
    instruction.target = instruction.address + 4 * word.signed_bits(low, count);
  };
  if (word.is(0x7C000000, 0x14000000)) {
    transfer(word.is_wide() ? Flow::call : Flow::jump, 0, 26);
  } else if (word.is(0xFF000000, 0x54000000)) {
    transfer(Flow::branch, 5, 19);
    if (word.bits(1, 3) == 0 || word.bits(1, 3) == 2) instruction.traits = Instruction::on_equality;
  } else if (word.is(0x7C000000, 0x34000000)) {  // cbz, cbnz, tbz, tbnz
    const bool one_bit = word.bits(25, 1) != 0;
    transfer(Flow::branch, 5, one_bit ? 14 : 19);
    instruction.comparison = one_bit || !word.is_wide() ? Comparison::bits : Comparison::other;
    instruction.traits = Instruction::on_equality;
  } else if (word.is(0xFE800000, 0xD6000000)) {
    constexpr std::array flows = {Flow::indirect_jump, Flow::indirect_call, Flow::leave,
                                  Flow::leave};
    instruction.flow = flows[word.bits(21, 2)];
  } else if (word.is(0xFFE0001F, 0xD4200000) || word.is(0xFFFF0000, 0)) {  // brk, udf
    instruction.flow = Flow::trap;
  }
}

Comparison comparison_of(ArmWord word) {
  if (word.is(0x3F000000, 0x31000000) || word.is(0x3FE00800, 0x3A400800)) {  // cmp, ccmp: constant
    return word.is_wide() ? Comparison::bits : Comparison::constant;
  }
  if (word.is(0x7F800000, 0x72000000) || word.is(0x7F000000, 0x6A000000)) return Comparison::bits;
  if (word.is(0x3F000000, 0x2B000000)) return word.is_wide() ? Comparison::other : Comparison::bits;
  return word.is(0xFF203C00, 0x1E202000) ? Comparison::other : Comparison::none;  // fcmp
}

/// Where the bytes end too soon, an unallocated encoding.
ArmWord word_at(std::string_view bytes) {
  ArmWord word{0x02000000};
  if (bytes.size() >= sizeof word) std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

/// Follows adrp into the add, load or store that completes an address.
void read_address(ArmWord word, Instruction& instruction, KnownRegisters& known) {
  const std::uint64_t base = known[word.bits(5, 5)];
  std::uint64_t result = 0;
  const auto refer = [&](Access access, std::uint64_t target) {
    instruction.access = access;
    instruction.target = target;
  };
  if (word.is(0x1F000000, 0x10000000)) {  // adr, adrp
    result = word.relative_address(instruction.address);
    if (!word.is_wide()) refer(Access::address, result);
  } else if (word.is(0xFFC00000, 0x91000000) && base != 0) {
    refer(Access::address, result = base + word.bits(10, 12));
  } else if (word.is(0x3B000000, 0x39000000)) {  // load or store at an unsigned offset
    const bool vector = word.bits(26, 1) != 0;
    const bool loads = word.bits(22, vector ? 1 : 2) != 0;
    const std::uint32_t scale = vector && word.bits(23, 1) != 0 ? 4 : word.bits(30, 2);
    if (base != 0) refer(loads ? Access::read : Access::write, base + (word.bits(10, 12) << scale));
    if (vector || !loads) return;
  } else if (word.is(0x3B000000, 0x18000000)) {  // load of a literal
    refer(Access::read, instruction.address + 4 * word.signed_bits(5, 19));
  } else if (!word.is(0x1C000000, 0x10000000) && !word.is(0x0E000000, 0x0A000000) &&
             !word.is(0x0E400000, 0x08400000)) {
    return;  // neither integer arithmetic nor an integer load, so no register changes
  }
  if (word.bits(0, 5) != 31) known[word.bits(0, 5)] = result;
}

class Arm : public InstructionSet {
 public:
  Arm() {
    fixups = {
        {257, Fixup::pointer},             // R_AARCH64_ABS64
        {275, Fixup::page, false, 29, 2},  // ADR_PREL_PG_HI21
        {275, Fixup::page, false, 5, 19, 2},
        {277, Fixup::absolute, false, 10, 12, 0, 12},  // ADD_ABS_LO12_NC
        {278, Fixup::absolute, false, 10, 12, 0, 12},  // LDST8_ABS_LO12_NC
        {279, Fixup::relative, false, 5, 14, 2},       // TSTBR14
        {280, Fixup::relative, false, 5, 19, 2},       // CONDBR19
        {282, Fixup::relative, false, 0, 26, 2},       // JUMP26
        {283, Fixup::relative, false, 0, 26, 2},       // CALL26
        {284, Fixup::absolute, false, 10, 12, 1, 12},  // LDST16_ABS_LO12_NC
        {285, Fixup::absolute, false, 10, 12, 2, 12},  // LDST32_ABS_LO12_NC
        {286, Fixup::absolute, false, 10, 12, 3, 12},  // LDST64_ABS_LO12_NC
        {299, Fixup::absolute, false, 10, 12, 4, 12},  // LDST128_ABS_LO12_NC
        {311, Fixup::page, true, 29, 2},               // ADR_GOT_PAGE
        {311, Fixup::page, true, 5, 19, 2},
        {312, Fixup::absolute, true, 10, 12, 3, 12},  // LD64_GOT_LO12_NC
    };
    call_reach = 1U << 27;
    builds_addresses = true;
  }

  Instruction decode(std::string_view bytes, std::uint64_t address,
                     KnownRegisters& known) const override;

  std::string text(std::string_view bytes, std::uint64_t) const override {
    const std::uint32_t word = word_at(bytes).value;
    const Extension* extension = extension_of(word);
    return fmt::format("{} ({:#010x})", extension != nullptr ? extension->row->name : "word", word);
  }

  bool is_deliberately_illegal(std::string_view bytes) const override {
    return word_at(bytes).is(0xFFFF0000, 0);  // udf
  }

  void add_operations(std::string_view bytes, std::uint64_t address,
                      std::vector<Operation>& operations) const override {
    add_aarch64_operations(word_at(bytes), address, operations);
  }

  // x8 points to where a large result goes.
  Convention convention(Abi abi) const override {
    if (abi == Abi::go) return {0xFFFF, 0, 0, 1, 0, 1, 31, 0};
    return {0x01FF, 0x3FF80000, 0, 1, 0, 1, 31, 0};
  }

  // [bti;] adrp x16; ldr x17, [x16, slot]; add x16; br x17. Apple and Microsoft use x16 alone.
  bool fits_thunk(const Instruction& instruction, std::string_view bytes) const override {
    return instruction.flow == Flow::next || word_at(bytes).is(0xFFFFFFDF, 0xD61F0200);
  }

  bool gives_bound(std::string_view bytes) const override {
    const std::uint32_t bound = word_at(bytes).bits(0, 5);
    for (int count = 0; count < longest_loop && bytes.size() >= 8; ++count) {
      bytes.remove_prefix(4);
      const ArmWord word = word_at(bytes);
      if (word.is(0xFFE0FC1F, 0xEB00001F)) {  // cmp
        if (word.bits(5, 5) == bound || word.bits(16, 5) == bound) return true;
      } else if (word.is(0x0A000000, 0x08000000) || word.is(0x1C000000, 0x10000000) ||
                 word.is(0x0E000000, 0x0A000000)) {  // loads, stores and arithmetic
        const bool has_base = !word.is(0x1F000000, 0x10000000) && !word.is(0x1F800000, 0x12800000);
        if (word.bits(0, 5) == bound || (has_base && word.bits(5, 5) == bound)) break;
      }
    }
    return false;
  }

  // cmp w16, constant
  std::optional<int> stub_compares_with(std::string_view bytes) const override {
    if (!word_at(bytes).is(0xFFC003FF, 0x7100021F)) return std::nullopt;
    return static_cast<int>(word_at(bytes).bits(10, 12));
  }

  // b.lo
  std::optional<bool> stub_branches(std::string_view bytes, int choice,
                                    int constant) const override {
    if (!word_at(bytes).is(0xFF00001F, 0x54000003)) return std::nullopt;
    return choice < constant;
  }

  // libgcc's and compiler-rt's: ldrb w16, [x16, flag]; cbz w16
  bool tests_atomics_flag(std::string_view load, std::string_view branch) const override {
    return word_at(load).is(0xFFC003FF, 0x39400210) && word_at(branch).is(0xFF00001F, 0x34000010);
  }

  // libgcc reads the vector length with cntd, but only in a frame that SVE code has made.
  bool serves_unwinding(std::string_view bytes) const override {
    return word_at(bytes).is(0xFFFFFFE0, 0x04E0E3E0);
  }
};

Instruction Arm::decode(std::string_view bytes, std::uint64_t address,
                        KnownRegisters& known) const {
  Instruction instruction;
  instruction.address = address;
  instruction.length = 4;
  const ArmWord word = word_at(bytes);
  if (address % 4 != 0 || word.is(0x1A000000, 0x02000000)) {
    instruction.flow = Flow::invalid;
    instruction.needs = unknown_feature;
    instruction.traits = Instruction::implausible;
    return instruction;
  }
  if (const Extension* extension = extension_of(word.value)) instruction.needs = extension->needs;
  instruction.comparison = comparison_of(word);
  read_flow(word, instruction);
  if (instruction.flow == Flow::next) read_address(word, instruction, known);
  if (word.value == 0xD503201F || word.value == 0) instruction.traits = Instruction::padding;
  if (word.is(0xFFFFF800, 0xD5380000)) instruction.traits = Instruction::identifies_cpu;
  if (word.is(0x9E000000, 0) && word.bits(16, 16) != 0) {
    instruction.traits = Instruction::implausible;
  }
  return instruction;
}

}  // namespace

const InstructionSet& aarch64_instruction_set() {
  static const Arm instance;
  return instance;
}

}  // namespace isakit

// x86-64 through Zydis. Programs repeat a few thousand forms of instruction, so what Zydis says of
// a form is remembered under the bytes that come before its displacement and immediate.
#include <Zydis/Zydis.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/code/arch/x86_64/later_encodings.hpp"
#include "analysis/code/arch/x86_64/operations.hpp"
#include "analysis/code/instruction_set.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

struct Row {
  std::string_view isa_set;  ///< Zydis's name, without the suffix for an AVX-512 width
  std::string_view features;
};

// Sets go by name, so any Zydis 4 will do. These are part of x86-64, or hints that older CPUs
// ignore. The rest of CET runs only after one of its hints has shown that there is a shadow stack.
constexpr std::string_view baseline_sets =
    "AMD CET CLDEMOTE CLFSH CMOV FAT_NOP FCMOV FXSAVE FXSAVE64 I186 I286PROTECTED I286REAL I386 "
    "I486 I486REAL I86 LONGMODE MPX PAUSE PENTIUMMMX PENTIUMREAL PPRO PREFETCHWT1 PREFETCH_NOP "
    "RDPMC SSE SSE2 SSE2MMX SSEMXCSR SSE_PREFETCH X87 FCOMI ICACHE_PREFETCH PPRO_UD0_LONG "
    "PPRO_UD0_SHORT";

// A set that no table names needs an unknown feature. Of these a part is known.
constexpr Row unnamed_sets[] = {{"AVX512_4FMAPS", "avx512er ?"},
                                {"AVX512_4VNNIW", "avx512er ?"},
                                {"AVX512_VP2INTERSECT", "avx512f ?"},
                                {"XSAVES", "xsave ?"}};

bool is_among(std::string_view name, std::string_view names) {
  const std::vector<std::string_view> each = split(names, ' ');
  return std::find(each.begin(), each.end(), name) != each.end();
}

FeatureSet features_of_set(std::string_view name) {
  FeatureSet width;
  if (starts_with(name, "AVX512")) {
    if (ends_with(name, "_128") || ends_with(name, "_256")) {
      width = features_named(Arch::x86_64, "avx512vl");
    }
    name = name.substr(0, name.rfind('_'));
  }
  FeatureSet named;
  for (const Feature& feature : features_of(Arch::x86_64)) {
    if (is_among(name, feature.instruction_classes)) named |= feature.bit;
  }
  if (named.any()) return named | width;
  for (const Row& row : unnamed_sets) {
    if (row.isa_set == name) return features_named(Arch::x86_64, row.features) | width;
  }
  return is_among(name, baseline_sets) ? FeatureSet() : unknown_feature | width;
}

/// What a CPU must have, beyond x86-64, to run a decoded instruction rightly.
FeatureSet features_needed(const ZydisDecodedInstruction& instruction) {
  static const auto by_set = [] {
    std::array<FeatureSet, ZYDIS_ISA_SET_MAX_VALUE + 1> table{};
    for (std::size_t set = 0; set < table.size(); ++set) {
      table[set] = features_of_set(ZydisISASetGetString(static_cast<ZydisISASet>(set)));
    }
    return table;
  }();
  static const FeatureSet pclmul = features_named(Arch::x86_64, "pclmul");

  const FeatureSet features = by_set[instruction.meta.isa_set];
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_TZCNT:  // compilers write it for any CPU, where BSF gives the same result
    case ZYDIS_MNEMONIC_PREFETCH:
    case ZYDIS_MNEMONIC_PREFETCHW:
      return {};
    case ZYDIS_MNEMONIC_WRSSD:  // these also need the OS's consent
    case ZYDIS_MNEMONIC_WRSSQ:
    case ZYDIS_MNEMONIC_WRUSSD:
    case ZYDIS_MNEMONIC_WRUSSQ:
    case ZYDIS_MNEMONIC_SETSSBSY:
    case ZYDIS_MNEMONIC_CLRSSBSY:
      return unknown_feature;
    case ZYDIS_MNEMONIC_VPCLMULQDQ:  // Zydis files the 128-bit form under AVX alone
      return features | pclmul;
    default:
      return features;
  }
}

struct Field {
  std::uint8_t offset = 0, size = 0;

  std::int64_t read(const char* bytes) const {
    const auto as = [&](auto value) {
      std::memcpy(&value, bytes + offset, sizeof value);
      return std::int64_t{value};
    };
    if (size == 1) return as(std::int8_t{});
    if (size == 4) return as(std::int32_t{});
    return size == 8 ? as(std::int64_t{}) : as(std::int16_t{});
  }
};

struct Form {
  Instruction pattern;
  Field target, immediate;
  bool relative = false;

  auto key() const {
    return std::tuple(pattern.needs.to_string(), pattern.length, pattern.flow, pattern.access,
                      pattern.comparison, pattern.traits, target.offset, target.size,
                      immediate.offset, immediate.size, relative);
  }
};

const ZydisDecoder& decoder() {
  static const ZydisDecoder instance = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return instance;
}

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool read(std::string_view bytes) {
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder(), bytes.data(), bytes.size(), &instruction,
                                               operands.data()));
  }
};

struct Encoding {
  ZydisDecoderContext context;
  ZydisDecodedInstruction instruction;
  std::optional<LaterEncoding> later;  ///< if `instruction` is only its stand-in

  bool read(std::string_view bytes) {
    later = read_apx(bytes);
    if (read_plainly(later ? later->stand_in : bytes)) return true;
    std::optional<LaterEncoding> vector = read_later_vector(later ? later->stand_in : bytes);
    if (vector && later) {
      vector->needs |= later->needs;
      vector->vector.reset();
    }
    later = std::move(vector);
    return later && read_plainly(later->stand_in);
  }

 private:
  bool read_plainly(std::string_view bytes) {
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &context, bytes.data(),
                                                      bytes.size(), &instruction));
  }
};

template <class Value, class... Values>
bool is_one_of(Value value, Values... values) {
  return ((value == values) || ...);
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  const bool direct = decoded.raw.imm[0].is_relative != 0;
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
      return direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_CATEGORY_UNCOND_BR:
      if (decoded.mnemonic == ZYDIS_MNEMONIC_XABORT) return Flow::next;
      return direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_CATEGORY_COND_BR:
      return direct ? Flow::branch : Flow::next;
    case ZYDIS_CATEGORY_RET:
      return Flow::leave;
    default:
      return is_one_of(decoded.mnemonic, ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2,
                       ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_INT3, ZYDIS_MNEMONIC_INT)
                 ? Flow::trap
                 : Flow::next;
  }
}

Comparison comparison_of(const ZydisDecodedInstruction& decoded) {
  if (decoded.cpu_flags == nullptr || decoded.cpu_flags->modified == 0) return Comparison::none;
  const bool constant = decoded.raw.imm[0].size != 0;
  const bool narrow = decoded.operand_width <= 32;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_BT:
      return Comparison::constant;
    case ZYDIS_MNEMONIC_CMP:
      if (narrow) return constant ? Comparison::constant : Comparison::bits;
      return constant ? Comparison::bits : Comparison::other;
    case ZYDIS_MNEMONIC_TEST:  // a wide register against itself is a pointer or a size
      return narrow || constant || decoded.raw.modrm.reg != decoded.raw.modrm.rm
                 ? Comparison::bits
                 : Comparison::other;
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SHR:
      return Comparison::bits;
    default:
      return Comparison::other;
  }
}

bool is_implausible(const ZydisDecodedInstruction& decoded) {
  const bool zeros = decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded.opcode == 0 &&
                     decoded.raw.modrm.mod == 0 && decoded.raw.modrm.reg == 0;
  return zeros || decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         ((decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 &&
          decoded.mnemonic != ZYDIS_MNEMONIC_HLT) ||
         is_one_of(decoded.meta.category, ZYDIS_CATEGORY_IO, ZYDIS_CATEGORY_IOSTRINGOP) ||
         is_one_of(decoded.mnemonic, ZYDIS_MNEMONIC_CLI, ZYDIS_MNEMONIC_STI, ZYDIS_MNEMONIC_IRETD,
                   ZYDIS_MNEMONIC_INT1, ZYDIS_MNEMONIC_ENTER, ZYDIS_MNEMONIC_XLAT,
                   ZYDIS_MNEMONIC_LOOPE, ZYDIS_MNEMONIC_LOOPNE);
}

std::uint8_t traits_of(const ZydisDecodedInstruction& decoded) {
  const ZydisMnemonic name = decoded.mnemonic;
  const auto trait = [](bool present, Instruction::Trait value) { return present ? +value : 0; };
  return static_cast<std::uint8_t>(
      trait(name == ZYDIS_MNEMONIC_CPUID, Instruction::identifies_cpu) |
      trait(name == ZYDIS_MNEMONIC_XGETBV, Instruction::reads_os_state) |
      trait(is_one_of(decoded.meta.isa_set, ZYDIS_ISA_SET_SSE, ZYDIS_ISA_SET_SSE2) &&
                decoded.meta.exception_class != ZYDIS_EXCEPTION_CLASS_NONE,
            Instruction::legacy_sse) |
      trait(is_one_of(name, ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ, ZYDIS_MNEMONIC_JS,
                      ZYDIS_MNEMONIC_JNS),
            Instruction::on_equality) |
      trait(is_one_of(name, ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_INT3), Instruction::padding) |
      trait(is_implausible(decoded), Instruction::implausible) |
      trait(
          is_one_of(name, ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_PUSH) && decoded.raw.imm[0].size >= 32,
          Instruction::moves_constant));
}

Access access_of(const ZydisDecodedInstruction& decoded, const ZydisDecoderContext& context) {
  if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA) return Access::address;
  ZydisDecodedOperand first;
  const bool stores =
      decoded.operand_count != 0 &&
      ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder(), &context, &decoded, &first, 1)) &&
      first.type == ZYDIS_OPERAND_TYPE_MEMORY &&
      (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  return stores ? Access::write : Access::read;
}

Form form_of(const ZydisDecodedInstruction& decoded, const ZydisDecoderContext& context) {
  const auto& raw = decoded.raw;
  const auto field = [](const auto& part) {
    return Field{part.offset, static_cast<std::uint8_t>(part.size / 8)};
  };
  Form form;
  form.pattern.needs = features_needed(decoded);
  form.pattern.length = decoded.length;
  form.pattern.flow = flow_of(decoded);
  form.pattern.comparison = comparison_of(decoded);
  form.pattern.traits = traits_of(decoded);
  (raw.imm[0].is_relative != 0 ? form.target : form.immediate) = field(raw.imm[0]);
  form.relative = raw.imm[0].is_relative != 0;
  // Without a base register, the displacement counts from the instruction or is an address itself.
  const bool has_segment =
      (decoded.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) != 0;
  if (raw.disp.size != 32 || has_segment) return form;
  form.target = field(raw.disp);
  form.relative = raw.modrm.mod == 0 && raw.modrm.rm == 5;
  if (raw.modrm.mod == 0) form.pattern.access = access_of(decoded, context);
  if (!form.relative) form.pattern.traits |= Instruction::indexes;
  return form;
}

/// A trie over an instruction's leading bytes.
class FormCache {
 public:
  const Form* find(std::string_view bytes) const {
    std::uint16_t node = 0;
    for (const char byte : bytes) {
      node = nodes_[node][static_cast<unsigned char>(byte)];
      if (node == 0) break;
      if (node >= first_leaf) return &forms_[node - first_leaf];
    }
    return nullptr;
  }

  void add(std::string_view lead, const Form& form) {
    if (nodes_.size() + lead.size() > most_nodes || forms_.size() >= first_leaf) return;
    std::size_t node = 0;
    for (const char letter : lead.substr(0, lead.size() - 1)) {
      const auto byte = static_cast<unsigned char>(letter);
      if (nodes_[node][byte] == 0) {
        nodes_[node][byte] = static_cast<std::uint16_t>(nodes_.size());
        nodes_.emplace_back();
      }
      node = nodes_[node][byte];
      if (node >= first_leaf) return;
    }
    const auto [known, is_new] = numbers_.emplace(form.key(), forms_.size());
    if (is_new) forms_.push_back(form);
    nodes_[node][static_cast<unsigned char>(lead.back())] =
        static_cast<std::uint16_t>(first_leaf + known->second);
  }

 private:
  static constexpr std::size_t first_leaf = 0x8000;
  static constexpr std::size_t most_nodes = 8192;  // 4 MB

  std::vector<std::array<std::uint16_t, 256>> nodes_{1};
  std::vector<Form> forms_;
  std::map<decltype(Form().key()), std::size_t> numbers_;
};

Instruction instance_of(const Form& form, const char* bytes, std::uint64_t address) {
  Instruction instruction = form.pattern;
  instruction.address = address;
  if (form.immediate.size != 0) instruction.immediate = form.immediate.read(bytes);
  if (form.target.size != 0) {
    instruction.target = static_cast<std::uint64_t>(form.target.read(bytes)) +
                         (form.relative ? instruction.end() : 0);
  }
  return instruction;
}

Instruction undecodable(std::uint64_t address) {
  Instruction instruction;
  instruction.address = address;
  instruction.flow = Flow::invalid;
  instruction.needs = unknown_feature;
  instruction.traits = Instruction::implausible;
  return instruction;
}

class X86 : public InstructionSet {
 public:
  X86() {
    fixups = {
        {1, Fixup::pointer},          // R_X86_64_64
        {2, Fixup::relative},         // PC32
        {4, Fixup::relative},         // PLT32
        {9, Fixup::relative, true},   // GOTPCREL
        {10, Fixup::absolute},        // 32
        {11, Fixup::absolute},        // 32S
        {41, Fixup::relative, true},  // GOTPCRELX
        {42, Fixup::relative, true},  // REX_GOTPCRELX
    };
    call_reach = 1U << 30;
    has_plain_jump_tables = true;
  }

  Instruction decode(std::string_view bytes, std::uint64_t address, KnownRegisters&) const override;
  std::string text(std::string_view bytes, std::uint64_t address) const override;

  bool is_deliberately_illegal(std::string_view bytes) const override {
    return starts_with(text(bytes, 0), "ud");
  }

  void add_operations(std::string_view bytes, std::uint64_t address,
                      std::vector<Operation>& operations) const override {
    if (Decoded decoded{}; !read_apx(bytes) && decoded.read(bytes)) {
      add_x86_64_operations(decoded.instruction, decoded.operands.data(), address, operations);
    } else if (Encoding encoding{}; encoding.read(bytes) && encoding.later) {
      add_later_operations(*encoding.later, operations);
    }
  }

  // The registers count from rax, rcx, rdx, rbx, rsp, rbp, rsi and rdi on.
  Convention convention(Abi abi) const override {
    if (abi == Abi::go) return {0x0FCB, 0, 0, 3, 0, 3, 4, 8};
    if (abi == Abi::windows) return {0x0306, 0xF0E8, 1, 2, 0, 2, 4, 8};
    return {0x03C6, 0xF028, 7, 6, 0, 2, 4, 8};
  }

  // [endbr64;] jmp *slot
  bool fits_thunk(const Instruction& instruction, std::string_view bytes) const override {
    return instruction.flow == Flow::indirect_jump || starts_with(bytes, "\xF3\x0F\x1E\xFA");
  }

  bool starts_after_fill(std::string_view bytes, std::uint64_t address) const override {
    return address % 16 == 0 && starts_with(bytes, "\xCC");
  }

  bool gives_bound(std::string_view bytes) const override;

  // cmp byte [rip + choice], constant
  std::optional<int> stub_compares_with(std::string_view bytes) const override {
    if (bytes.size() < 7 || !starts_with(bytes, "\x80\x3D")) return std::nullopt;
    return static_cast<unsigned char>(bytes[6]);
  }

  std::optional<bool> stub_branches(std::string_view bytes, int choice,
                                    int constant) const override {
    if (starts_with(bytes, "\x0F\x83")) return choice >= constant;
    if (starts_with(bytes, "\x0F\x84")) return choice == constant;
    if (starts_with(bytes, "\x0F\x87")) return choice > constant;
    return std::nullopt;
  }
};

Instruction X86::decode(std::string_view bytes, std::uint64_t address, KnownRegisters&) const {
  thread_local FormCache cache;
  if (const Form* form = cache.find(bytes)) {
    if (form->pattern.length > bytes.size()) return undecodable(address);
    return instance_of(*form, bytes.data(), address);
  }
  Encoding encoding;
  if (!encoding.read(bytes)) return undecodable(address);
  const ZydisDecodedInstruction& decoded = encoding.instruction;
  Form form = form_of(decoded, encoding.context);
  if (encoding.later) {
    form.pattern.needs |= encoding.later->needs;
    if (!encoding.later->vector) form.pattern.comparison = Comparison::other;
    form.pattern.traits &= Instruction::indexes;
    return instance_of(form, encoding.later->stand_in.data(), address);
  }
  // The other encodings have too many forms to keep, or end in their opcode.
  if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
    std::size_t lead = decoded.length;
    if (decoded.raw.imm[0].size != 0) lead = decoded.raw.imm[0].offset;
    if (decoded.raw.disp.size != 0) lead = decoded.raw.disp.offset;
    cache.add(bytes.substr(0, lead), form);
  }
  return instance_of(form, bytes.data(), address);
}

bool X86::gives_bound(std::string_view bytes) const {
  ZydisRegister bound = ZYDIS_REGISTER_NONE;
  for (int count = 0; count < longest_loop; ++count) {
    Decoded whole{};
    if (!whole.read(bytes)) break;
    const auto& [decoded, operands] = whole;
    bytes.remove_prefix(decoded.length);
    for (std::size_t at = 0; at < decoded.operand_count_visible; ++at) {
      const ZydisDecodedOperand& operand = operands[at];
      const bool is_register = operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
      if (!is_register && operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const ZydisRegister used = ZydisRegisterGetLargestEnclosing(
          ZYDIS_MACHINE_MODE_LONG_64, is_register ? operand.reg.value : operand.mem.base);
      if (count == 0 && at == 0 && is_register) bound = used;
      if (count != 0 && used == bound) return is_register && decoded.mnemonic == ZYDIS_MNEMONIC_CMP;
    }
    if (bound == ZYDIS_REGISTER_NONE) break;
  }
  return false;
}

std::string X86::text(std::string_view bytes, std::uint64_t address) const {
  if (Encoding encoding{}; encoding.read(bytes) && encoding.later) {
    Words digits;
    for (const char byte : bytes.substr(0, encoding.instruction.length))
      digits.push_back(fmt::format("{:02x}", static_cast<unsigned char>(byte)));
    return fmt::format("{} ({})", encoding.later->name, join(digits, " "));
  }
  Decoded whole{};
  if (!whole.read(bytes)) return "(bytes that do not decode)";
  const auto& [decoded, operands] = whole;
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                            ZYDIS_PADDING_DISABLED);
  std::array<char, 256> letters{};
  ZydisFormatterFormatInstruction(&formatter, &decoded, operands.data(),
                                  decoded.operand_count_visible, letters.data(), letters.size(),
                                  address, nullptr);
  return letters.data();
}

}  // namespace

const InstructionSet& x86_64_instruction_set() {
  static const X86 instance;
  return instance;
}

}  // namespace isakit

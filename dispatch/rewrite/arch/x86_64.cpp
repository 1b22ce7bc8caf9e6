#include <algorithm>

#include "dispatch/rewrite/machine.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t r_64 = 1, r_pc32 = 2, r_plt32 = 4, r_gotpcrel = 9, r_gotpc64 = 29,
                        r_gotpcrelx = 41, r_rex_gotpcrelx = 42;
// For APX's longer prefixes. Each is followed by its two kinds for thread-local variables.
constexpr std::uint32_t r_code_4_gotpcrelx = 43, r_code_5_gotpcrelx = 46, r_code_6_gotpcrelx = 49,
                        r_last = 51;

constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa", call = "\xe8", jmp = "\xe9",
                           je = "\x0f\x84", jne = "\x0f\x85", ja = "\x0f\x87", jae = "\x0f\x83",
                           call_indirect = "\xff\x15", jmp_indirect = "\xff\x25",
                           compare_byte = "\x80\x3d", lea_rsi = "\x48\x8d\x35";

// Data alignment -8, return address in register 16, PC-relative addresses; the frame is at rsp+8.
constexpr std::string_view entry_frame = "\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"sv;

bool is_direct(std::uint32_t type) { return type == r_pc32 || type == r_plt32; }

bool is_through_got(std::uint32_t type) {
  return type == r_gotpcrel || type == r_gotpcrelx || type == r_rex_gotpcrelx ||
         type == r_code_4_gotpcrelx || type == r_code_5_gotpcrelx || type == r_code_6_gotpcrelx;
}

bool is_rip_relative_lea(std::string_view code, std::size_t opcode) {
  const auto prefix = static_cast<unsigned char>(code[opcode - 1]);
  const auto operands = static_cast<unsigned char>(code[opcode + 1]);
  const bool has_rex2 = opcode >= 2 && code[opcode - 2] == '\xd5' && (prefix & 0x88) == 0x08;
  return (prefix == 0x48 || prefix == 0x4c || has_rex2) && (operands & 0xc7) == 0x05;
}

// An instruction with a 32-bit displacement, and perhaps an immediate after it.
void emit(Section& code, std::string_view opcode, Address target, std::uint32_t type,
          std::string_view immediate = {}) {
  code.bytes += opcode;
  const auto rest = static_cast<std::int64_t>(4 + immediate.size());
  code.relocations.push_back({code.bytes.size(), type, target.symbol, target.addend - rest});
  code.bytes.append(4, '\0');
  code.bytes += immediate;
}

void emit_branch(Section& code, std::string_view opcode, Address target) {
  emit(code, opcode, target, target.addend == 0 ? r_plt32 : r_pc32);
}

void emit_compare(Section& code, SymbolId choice, int value) {
  emit(code, compare_byte, {choice, 0}, r_pc32, std::string(1, static_cast<char>(value)));
}

void emit_branch_to_start(Section& code, std::string_view opcode) {
  code.bytes += opcode;
  append(code.bytes, -static_cast<std::int32_t>(code.bytes.size() + 4));
}

class X86Machine final : public Machine {
 public:
  bool knows(std::uint32_t type) const override { return type <= r_last; }

  // The byte before a RIP-relative operand is a ModRM byte, which is none of these opcodes.
  bool is_branch(const Section& code, const Relocation& relocation) const override {
    const std::string_view before = std::string_view(code.bytes).substr(0, relocation.offset);
    if (is_through_got(relocation.type)) {
      return ends_with(before, call_indirect) || ends_with(before, jmp_indirect);
    }
    const bool is_conditional =
        before.size() >= 2 && before[before.size() - 2] == '\x0f' && (before.back() & 0xf0) == 0x80;
    return is_direct(relocation.type) &&
           (ends_with(before, call) || ends_with(before, jmp) || is_conditional);
  }

  std::int64_t bias(const Section& from, const Relocation& relocation) const override {
    return from.is_code() && (is_direct(relocation.type) || is_through_got(relocation.type)) ? 4
                                                                                             : 0;
  }

  std::uint32_t pointer_relocation() const override { return r_64; }

  std::vector<Relocation> resolved_addresses(const Section& code) const override {
    const std::vector<Relocation>& known = code.relocations;
    // The large code model finds the GOT from the address of a label, which may be the entry.
    if (std::any_of(known.begin(), known.end(), [](auto& r) { return r.type == r_gotpc64; })) {
      return {};
    }
    std::vector<Relocation> found;
    auto next = known.begin();
    for (std::size_t at = 0; (at = code.bytes.find('\x8d', at + 1)) != std::string::npos;) {
      if (at + 6 > code.bytes.size() || !is_rip_relative_lea(code.bytes, at)) continue;
      const std::uint64_t field = at + 2;
      while (next != known.end() && next->offset + 4 <= field) ++next;
      if (next != known.end() && next->offset < field + 4) continue;
      const auto addend = static_cast<std::int64_t>(field) + load<std::int32_t>(code.bytes, field);
      found.push_back({field, r_pc32, no_id, addend});
    }
    return found;
  }

  MachineCode stub(const StubRecipe& recipe) const override {
    Section code;
    code.alignment = 16;
    if (recipe.landing_pad) code.bytes += endbr64;
    const auto& branches = recipe.branches;
    for (std::size_t at = 0; at < branches.size(); ++at) {
      const int lowest = branches[at].lowest_choice;
      if (lowest == 0) {
        emit_branch(code, jmp, branches[at].target);
      } else if (at + 1 < branches.size() && branches[at + 1].lowest_choice == lowest - 1) {
        emit_compare(code, recipe.choice, lowest - 1);
        emit_branch(code, ja, branches[at].target);
        emit_branch(code, je, branches[++at].target);
      } else {
        emit_compare(code, recipe.choice, lowest);
        emit_branch(code, jae, branches[at].target);
      }
    }
    if (branches.back().lowest_choice != 0) {
      emit_branch(code, call, {recipe.select, 0});
      if (recipe.refusal == no_id) {
        emit_branch_to_start(code, jmp);
      } else {
        emit_compare(code, recipe.choice, 0);
        emit_branch_to_start(code, jne);
        emit_branch(code, jmp, {recipe.refusal, 0});
      }
    }
    Section unwind = unwind_record(entry_frame, {}, code.size(), r_pc32);
    return {std::move(code), std::move(unwind)};
  }

  Section report(Address text, SymbolId handler) const override {
    Section code;
    emit(code, lea_rsi, text, r_pc32);
    emit_branch(code, jmp, {handler, 0});
    return code;
  }
};

}  // namespace

const Machine& x86_64_machine() {
  static const X86Machine machine;
  return machine;
}

}  // namespace isakit

// Every field of a dump has a fixed width, so it is read with all separators taken out. That makes
// wrapping and the dialects of AIDA64's versions irrelevant.
#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cstdlib>

#include "isacheck/cpu/arch/x86_64/cpuid.hpp"
#include "isacheck/cpu/arch/x86_64/readers.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// L is a leaf and R a register, of 8 hexadecimal digits; S is a subleaf, of 2; N a decimal leaf.
struct Layout {
  std::string_view pattern;
  std::uint32_t first_leaf = 0;
};

constexpr std::array<Layout, 6> layouts = {{
    {"basiccpuid[N]RRRR"},  // libcpuid
    {"extcpuid[N]RRRR", first_extended_leaf},
    {"cpuidLRRRR[slS]"},  // AIDA64
    {"cpuidLRRRR"},
    {"0xL0xSeax0xRebx0xRecx0xRedx0xR"},  // cpuid -r
    {"0xLeax0xRebx0xRecx0xRedx0xR"},
}};

struct Record {
  std::uint32_t leaf = 0;
  std::optional<std::uint32_t> subleaf;
  CpuidAnswer answer{};
  std::size_t length = 0;
};

std::optional<Record> match(std::string_view text, const Layout& layout) {
  Record record;
  std::size_t registers = 0;
  for (const char symbol : layout.pattern) {
    const std::string_view rest = text.substr(record.length);
    if (std::isupper(static_cast<unsigned char>(symbol)) == 0) {
      if (rest.empty() || rest.front() != symbol) return std::nullopt;
      ++record.length;
      continue;
    }
    const std::size_t width = symbol == 'S' ? 2 : 8;
    const std::string_view digits = rest.substr(0, width);
    std::uint32_t value = 0;
    const char* end =
        std::from_chars(digits.begin(), digits.end(), value, symbol == 'N' ? 10 : 16).ptr;
    const auto length = static_cast<std::size_t>(end - digits.begin());
    if (symbol == 'N' ? length == 0 : length != width) return std::nullopt;
    record.length += length;
    if (symbol == 'R') record.answer.at(registers++) = value;
    if (symbol == 'S') record.subleaf = value;
    if (symbol == 'L' || symbol == 'N') record.leaf = layout.first_leaf + value;
  }
  return record;
}

std::optional<Record> record_at(std::string_view text) {
  for (const Layout& layout : layouts) {
    if (text.front() != layout.pattern.front()) continue;
    if (std::optional<Record> record = match(text, layout)) return record;
  }
  return std::nullopt;
}

void add(const Record& record, std::vector<CpuidLeaves>& cores) {
  if (cores.empty() || (record.leaf == 0 && cores.back().count({0, 0}) > 0)) cores.emplace_back();
  CpuidLeaves& core = cores.back();
  // Old versions of AIDA64 repeat a leaf without numbering its subleaves.
  const std::uint32_t subleaf = record.subleaf.value_or(core.count({record.leaf, 0}));
  core.insert({{record.leaf, subleaf}, record.answer});
}

std::optional<std::uint32_t> first_missing_leaf(const CpuidLeaves& core) {
  for (const std::uint32_t leaf : {0U, basic_features_leaf, extended_features_leaf}) {
    if (core.count({leaf, 0}) == 0) return leaf;
  }
  return std::nullopt;
}

// No tool records XCR0, but a line can be added. Else the OS saves all the state that the CPU has.
std::uint32_t xcr0_of(const CpuidLeaves& core, std::string_view stated) {
  if (!stated.empty() && std::isxdigit(static_cast<unsigned char>(stated.front())) != 0) {
    return static_cast<std::uint32_t>(std::strtoull(std::string(stated).c_str(), nullptr, 16));
  }
  const bool has_leaf = answer_of(core, 0)[eax] >= saved_state_leaf;
  const std::uint32_t supported = has_leaf ? answer_of(core, saved_state_leaf)[eax] : 0;
  return supported != 0 ? supported : ~0U;
}

// What the CPU would have if every leaf that the tool did not record were all ones.
FeatureSet possible_features(CpuidLeaves core) {
  for (const Feature& feature : features_of(Arch::x86_64))
    core.insert({{isakit_leaf_of(&feature.row), +feature.row.subleaf}, {~0U, ~0U, ~0U, ~0U}});
  return cpu_from_cpuid(core, ~0U).features.usable;
}

Cpu cpu_of_core(const CpuidLeaves& core, std::string_view stated_xcr0) {
  if (const auto leaf = first_missing_leaf(core)) {
    throw Error(
        fmt::format("it is a CPUID dump without leaf {:#x}. Ask for the whole dump.", *leaf));
  }
  Cpu cpu = cpu_from_cpuid(core, xcr0_of(core, stated_xcr0));
  leave_open(cpu.features, possible_features(core) & ~levels_of(Arch::x86_64).back().features);
  constexpr unsigned long_mode_bit = 29;
  if ((answer_of(core, extended_features_leaf)[edx] >> long_mode_bit & 1) == 0 &&
      cpu.level() == levels_of(Arch::x86_64).front()) {
    throw Error("it describes a CPU without a 64-bit mode.");
  }
  if (answer_of(core, 0)[eax] >= structured_features_leaf &&
      core.count({structured_features_leaf, 0}) == 0) {
    cpu.notes.emplace_back("The dump lacks leaf 7: AVX2, BMI and AVX-512 are counted as absent.");
  }
  return cpu;
}

std::vector<CpuidLeaves> cores_of_raw_dump(std::string_view text) {
  const std::string dense = join(words_of(text, "[]"), "");
  std::vector<CpuidLeaves> cores;
  for (std::string_view rest = dense; !rest.empty();) {
    const std::optional<Record> record = record_at(rest);
    if (record) add(*record, cores);
    rest.remove_prefix(record ? record->length : 1);
  }
  return cores;
}

}  // namespace

std::optional<Cpu> read_raw_dump(std::string_view text) {
  std::vector<CpuidLeaves> dumps = cores_of_raw_dump(text);
  if (dumps.empty()) return std::nullopt;
  if (dumps.size() > 1 && first_missing_leaf(dumps.back())) dumps.pop_back();  // a cut paste
  const std::string_view xcr0 = value_of(text, "xcr0");
  std::vector<Cpu> cores;
  cores.reserve(dumps.size());
  for (const CpuidLeaves& dump : dumps) cores.push_back(cpu_of_core(dump, xcr0));
  return common_to(cores);
}

}  // namespace isakit

#include "dispatch/compiler_dumps.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::string_view between(std::string_view text, std::string_view open, std::string_view stops) {
  const std::size_t start = text.find(open);
  if (start == nowhere) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find_first_of(stops));
}

// Removes a number from the start of `text`; 0 if there is none.
int take_number(std::string_view& text) {
  int number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

// A name that an asm label gave is marked.
std::string unmarked(std::string_view name) {
  if (starts_with(name, "\\01")) name.remove_prefix(3);
  if (starts_with(name, "*")) name.remove_prefix(1);
  return std::string(name);
}

std::string llvm_function_name(std::string_view line) {
  const std::string_view name = between(line, "@", "(");
  return unmarked(starts_with(name, "\"") ? between(line, "@\"", "\"") : name);
}

int llvm_element_bytes(std::string_view type) {
  if (starts_with(type, "i")) return take_number(type = type.substr(1)) / 8;
  if (starts_with(type, "half") || starts_with(type, "bfloat")) return 2;
  return starts_with(type, "float") ? 4 : 8;
}

// Looks for "<8 x i32>" outside the attributes that describe memory, such as byval(...).
bool has_wide_llvm_type(std::string_view line, int bytes) {
  for (std::size_t at = line.find('<'); at != nowhere; at = line.find('<', at + 1)) {
    const std::string_view before = line.substr(0, at);
    if (ends_with(before, "byval(") || ends_with(before, "sret(")) continue;
    std::string_view type = line.substr(at + 1);
    const int lanes = take_number(type);
    if (starts_with(type, " x ") && !starts_with(type.substr(type.find('>') + 1), "*") &&
        lanes * llvm_element_bytes(type.substr(3)) > bytes) {
      return true;
    }
  }
  return false;
}

// The size of a machine mode such as V8SF or OI.
int mode_bytes(std::string_view mode) {
  const int lanes = starts_with(mode, "V") ? take_number(mode = mode.substr(1)) : 1;
  if (starts_with(mode, "BF")) return 2 * lanes;
  const std::size_t rank = std::string_view("QHSDTOX").find(mode.substr(0, 1));
  return rank == nowhere || mode == "XF" || mode == "XC" ? 0 : lanes << rank;
}

// Before register allocation, "(reg:V8SF 20 xmm0)" comes only from the calling convention.
bool has_wide_register(std::string_view text, int bytes) {
  for (std::size_t at = text.find(" xmm"); at != nowhere; at = text.find(" xmm", at + 1)) {
    const std::size_t start = text.rfind("(reg", at);
    if (start != nowhere && mode_bytes(between(text.substr(start), ":", " ")) > bytes) return true;
  }
  return false;
}

}  // namespace

NameSet instantiations_in_call_graph(std::string_view dump) {
  NameSet names;
  std::string_view name;
  for (const std::string_view line : split(dump, '\n')) {
    if (!starts_with(line, " ")) name = line.substr(0, line.find('/'));
    if (starts_with(line, "  Visibility:") && contains(line, "forced_by_abi")) {
      names.insert(unmarked(name));
    }
  }
  return names;
}

NameSet instantiations_in_llvm_ir(std::string_view ir) {
  NameSet names;
  for (const std::string_view line : split(ir, '\n')) {
    if (starts_with(line, "define weak_odr ")) names.insert(llvm_function_name(line));
    if (starts_with(line, "@") && contains(line, " = weak_odr ") && contains(line, " alias ")) {
      names.emplace(between(line, "@", " "));
    }
  }
  return names;
}

NameSet wide_functions_in_rtl(std::string_view dump, int bytes) {
  NameSet names;
  std::string_view function;
  bool is_in_prologue = false;
  for (std::size_t at = 0; at < dump.size();) {
    // An instruction continues on indented lines.
    std::size_t end = at;
    do {
      end = std::min(dump.find('\n', end), dump.size()) + 1;
    } while (end < dump.size() && dump[end] == ' ');
    const std::string_view record = dump.substr(at, end - at);
    at = end;

    if (starts_with(record, ";; Function ")) {
      const std::size_t name = record.rfind('(', record.rfind(", funcdef_no="));
      function = between(record.substr(std::min(name, record.size())), "(", ",");
      is_in_prologue = true;
    } else if (contains(record, "NOTE_INSN_FUNCTION_BEG")) {
      is_in_prologue = false;
    } else if (!has_wide_register(record, bytes)) {
      continue;
    } else if (starts_with(record, "(call_insn")) {
      const std::string_view callee = between(record, "(\"", "\"");
      if (!callee.empty()) names.insert(unmarked(callee));
    } else if (is_in_prologue || contains(record, "(use (reg/i")) {
      names.insert(unmarked(function));
    }
  }
  return names;
}

NameSet wide_functions_in_llvm_ir(std::string_view ir, int bytes) {
  NameSet names;
  for (const std::string_view line : split(ir, '\n')) {
    if ((starts_with(line, "define ") || starts_with(line, "declare ")) &&
        has_wide_llvm_type(line, bytes)) {
      names.insert(llvm_function_name(line));
    }
  }
  return names;
}

}  // namespace isakit

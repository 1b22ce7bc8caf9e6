#include "dispatch/compilers/llvm_ir.hpp"

#include <algorithm>

#include "dispatch/compilers/dump_text.hpp"
#include "support/files.hpp"

namespace isakit {
namespace {

// Takes the name after the next `sign` off the start of `text`. One with odd letters is in quotes.
std::string_view take_name(std::string_view& text, char sign) {
  text.remove_prefix(std::min(text.find(sign), text.size() - 1) + 1);
  const bool is_quoted = starts_with(text, "\"");
  const std::string_view name =
      is_quoted ? between(text, "\"", "\"") : between(text, "", "(),]}> *");
  text.remove_prefix(std::min(name.size() + (is_quoted ? 2 : 0), text.size()));
  return name;
}

std::string llvm_function_name(std::string_view line) { return unmarked(take_name(line, '@')); }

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

NameSet instantiations_in_llvm_ir(std::string_view ir) {
  NameSet names;
  for (const std::string_view line : split(ir, '\n')) {
    if (starts_with(line, "define weak_odr ")) names.insert(llvm_function_name(line));
    if (starts_with(line, "@") && contains(line, " = weak_odr "))
      names.insert(llvm_function_name(line));
    if (!starts_with(line, "@llvm.used ") && !starts_with(line, "@llvm.compiler.used ")) continue;
    for (std::string_view rest = line; contains(rest, "@");)
      names.insert(unmarked(take_name(rest, '@')));
  }
  return names;
}

bool names_one_of(std::string_view line, const NameSet& structures) {
  while (!structures.empty() && contains(line, "%")) {
    const bool is_in_memory = ends_with(line.substr(0, line.find('%')), "byval(") ||
                              ends_with(line.substr(0, line.find('%')), "sret(");
    const std::string_view name = take_name(line, '%');
    if (!is_in_memory && structures.count(name) != 0 && !starts_with(line, "*")) return true;
  }
  return false;
}

// __vectorcall passes a structure of up to four vectors in registers, and the IR shows only its
// name.
NameSet wide_structures(const std::vector<std::string_view>& lines, int bytes) {
  NameSet names;
  for (std::size_t known = nowhere; known != names.size();) {
    known = names.size();
    for (std::string_view line : lines) {
      if (!starts_with(line, "%")) continue;
      const std::string_view name = take_name(line, '%');
      if (has_wide_llvm_type(line, bytes) || names_one_of(line, names)) names.emplace(name);
    }
  }
  return names;
}

NameSet wide_functions_in_llvm_ir(std::string_view ir, int bytes) {
  const std::vector<std::string_view> lines = split(ir, '\n');
  const NameSet structures = wide_structures(lines, bytes);
  NameSet names;
  for (const std::string_view line : lines) {
    if ((starts_with(line, "define ") || starts_with(line, "declare ")) &&
        (has_wide_llvm_type(line, bytes) || names_one_of(line, structures))) {
      names.insert(llvm_function_name(line));
    }
  }
  return names;
}

}  // namespace

Inspection inspect_llvm_ir(const InspectionRequest& request) {
  const std::filesystem::path file = request.folder / "output";
  request.compile({"-o", file.u8string(), "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
  const std::string ir = read_file(file);
  Inspection found{instantiations_in_llvm_ir(ir), {}};
  if (request.widest_vector != 0) found.wide = wide_functions_in_llvm_ir(ir, request.widest_vector);
  return found;
}

}  // namespace isakit

// Clang. What an object does not show is read from its LLVM IR, before any optimisation.
#include <algorithm>

#include "dispatch/compilers/compiler.hpp"
#include "dispatch/compilers/dump_text.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "support/files.hpp"

namespace isakit {
namespace {

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::u8path(path), ignored);
}

// A precompiled header holds one ISA's macros. Clang's driver looks for one beside an -include, but
// its front end does not.
std::vector<Words> without_pch(const std::vector<Words>& options) {
  std::vector<Words> kept;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const Words& option = options[at];
    std::string header = option.back();
    if (option == Words{"-Xclang", "-include-pch"}) {
      ++at;
      continue;
    }
    if (option.front() == "-include-pch") header.erase(std::min(header.rfind('.'), header.size()));
    const bool is_precompiled =
        (option.front() == "-include" || option.front() == "-include-pch") && file_exists(header) &&
        (file_exists(header + ".pch") || file_exists(header + ".gch"));
    kept.push_back(is_precompiled ? Words{"-Xclang", "-include", "-Xclang", header} : option);
  }
  return kept;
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

NameSet instantiations_in_llvm_ir(std::string_view ir) {
  NameSet names;
  for (const std::string_view line : split(ir, '\n')) {
    if (starts_with(line, "define weak_odr ")) names.insert(llvm_function_name(line));
    if (starts_with(line, "@") && contains(line, " = weak_odr "))
      names.emplace(between(line, "@", " "));
    if (!starts_with(line, "@llvm.used ") && !starts_with(line, "@llvm.compiler.used ")) continue;
    for (const std::string_view item : split(line, '@')) {
      names.insert(
          unmarked(starts_with(item, "\"") ? between(item, "\"", "\"") : between(item, "", ",] ")));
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

class Clang final : public Compiler {
 public:
  using Compiler::Compiler;

  std::vector<Words> for_rewriting(std::vector<Words> options) const override {
    return without_pch(options);
  }

  std::string size_flag() const override { return "-Oz"; }

  Words unused_option_flags() const override { return {"-Qunused-arguments"}; }

  bool makes_fat_lto_objects() const override {
    constexpr int first_version = 18;
    const Macros macros = macros_for(levels_of(target().arch).front());
    std::string_view major = macros.at("__clang_major__");
    return take_number(major) >= first_version;
  }

  // With GNU's linkers LLVM would give the set private vtables, though a cast to a final class
  // compares their addresses.
  Words partial_link_flags() const override {
    return {"-Wl,-plugin-opt=-enable-lto-internalization=false"};
  }

  std::string intermediate_code(std::string object) const override {
    const ElfFile file(object);
    const ElfSection* const section = file.find_section(".llvm.lto");
    if (section == nullptr) throw FormatError("it lacks the code that -ffat-lto-objects asks for");
    return std::string(file.contents(*section));
  }

  Inspection inspect(const InspectionRequest& request) const override {
    const std::filesystem::path file = request.folder / "output";
    request.compile({"-o", file.u8string(), "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
    const std::string ir = read_file(file);
    Inspection found{instantiations_in_llvm_ir(ir), {}};
    if (request.widest_vector != 0)
      found.wide = wide_functions_in_llvm_ir(ir, request.widest_vector);
    return found;
  }
};

}  // namespace

std::unique_ptr<Compiler> make_clang(CompilerTarget target, const Cache& cache) {
  return std::make_unique<Clang>(std::move(target), cache);
}

}  // namespace isakit

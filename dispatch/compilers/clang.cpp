// Clang, with GCC's command line.
#include <algorithm>

#include "dispatch/compilers/compiler.hpp"
#include "dispatch/compilers/dump_text.hpp"
#include "dispatch/compilers/llvm_ir.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"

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
    return major_version() >= first_version;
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
    return inspect_llvm_ir(request);
  }

 private:
  int major_version() const {
    const Macros macros = macros_for(levels_of(target().arch).front());
    std::string_view major = macros.at("__clang_major__");
    return take_number(major);
  }

  // Until Clang 21, AVX10's flags mean a 256-bit form that no CPU has. Beside AVX-512's flags it
  // takes the whole one, with a warning.
  Words workarounds(const Isa& isa) const override {
    constexpr int first_with_one_width = 21;
    const Feature* const avx10 = find_feature(isa.arch, "avx10.1");
    if (avx10 == nullptr || !includes(isa.features, avx10->bit) ||
        major_version() >= first_with_one_width)
      return {};
    return {"-Wno-invalid-feature-combination"};
  }
};

}  // namespace

std::unique_ptr<Compiler> make_clang(CompilerTarget target, const Cache& cache) {
  return std::make_unique<Clang>(std::move(target), cache);
}

}  // namespace isakit

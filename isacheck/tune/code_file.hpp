// A file that the workload runs code of.
#pragma once

#include <map>
#include <memory>

#include "analysis/decoding.hpp"
#include "support/mapped_file.hpp"

namespace isakit::tune {

struct FunctionSymbol {
  std::uint64_t address = 0, size = 0;
  std::string_view name;
  std::string_view source;  ///< empty for an inline function, and where the linker has left none
};

class CodeFile {
 public:
  /// What cannot be opened or read counts as not dispatched. `path` may be a name such as "[vdso]".
  CodeFile(std::string path, const std::string& path_to_open);

  const std::string& path() const { return path_; }
  bool is_fat() const { return image_.has_value(); }

  // The rest is for a fat file.

  const Image& image() const;

  /// As the file was linked; 0 if that offset is not loaded.
  std::uint64_t address_of(std::uint64_t offset) const;

  /// Nothing outside the variants of sets that have several.
  std::optional<CodeRole> variant_at(std::uint64_t address) const;

  bool follows_a_call(std::uint64_t address) const;

  bool was_built_with_a_plan() const { return has_plan_; }
  bool has_symbols() const { return has_symbols_; }

  /// Null in a stripped file, and between functions.
  const FunctionSymbol* function_at(std::uint64_t address) const;

  /// The sources whose variants call the inline functions of that name in a plan. "Any" stands for
  /// many or none, and is added where any source's copy may be the one that runs.
  NameSet sources_calling(const std::string& name) const;

  /// The compilers' options, as far as debug information has them.
  std::vector<std::string_view> recorded_options() const;

 private:
  struct Callers {
    NameSet sources, inline_functions;
    bool has_stub = false;
  };

  void read_symbols(const ElfFile& file);
  void find_callers() const;

  std::string path_;
  std::unique_ptr<MappedFile> mapped_;
  std::optional<Image> image_;
  std::vector<elf::ProgramHeader> segments_;
  std::vector<FunctionSymbol> functions_;  // in isakit's sections, by address
  bool has_plan_ = false;
  bool has_symbols_ = false;  // of the variants
  std::string_view debug_strings_;
  mutable std::map<std::string, Callers> callers_;
};

}  // namespace isakit::tune

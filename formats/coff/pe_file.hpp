// A read-only, bounds-checked view of a 64-bit PE file: a Windows program or DLL. Damage throws
// FormatError. Addresses are relative to the image's base, as in the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/feature.hpp"

namespace isakit {

struct PeSection {
  std::string_view title;
  std::uint32_t address = 0, size = 0;
  std::string_view bytes;  ///< shorter than `size` where the rest is zero
  bool code = false, writable = false;
};

struct PeSymbol {
  std::string_view name;  ///< empty where only an ordinal is given
  std::uint32_t address = 0;
};

struct PeLibrary {
  std::string_view name;
  std::vector<PeSymbol> slots;  ///< of the import address table
};

struct PeFunction {
  std::uint32_t start = 0, end = 0;
  bool continues_another = false;
};

/// The machine field of any PE file, also of one that PeFile refuses; 0 for other files.
std::uint16_t pe_machine(std::string_view bytes);

/// Nothing unless it is a PE file of an architecture whose Windows programs are read.
std::optional<Arch> pe_arch(std::string_view bytes);

class PeFile {
 public:
  /// `bytes` must outlive this and every view that it returns.
  explicit PeFile(std::string_view bytes);

  std::optional<Arch> arch() const { return pe_arch(bytes_); }
  bool is_library() const;
  std::uint64_t base() const;
  std::uint32_t entry() const;
  const std::vector<PeSection>& sections() const { return sections_; }

  /// From `address` to the end of its section.
  std::string_view bytes_at(std::uint64_t address) const;
  /// What stands before the headers: the program for DOS, and the notes of Microsoft's linker.
  std::string_view stub() const { return bytes_.substr(0, file_header_.data() - bytes_.data()); }

  std::vector<PeLibrary> imports() const;
  std::vector<PeSymbol> exports() const;
  /// The functions of the COFF symbol table, which MinGW leaves in until the file is stripped.
  std::vector<PeSymbol> symbols() const;
  /// From the exception table, which lists every function that has a stack frame.
  std::vector<PeFunction> functions() const;
  /// Where the image holds absolute addresses.
  std::vector<std::uint32_t> pointer_slots() const;
  std::vector<std::uint32_t> tls_callbacks() const;

 private:
  struct Directory {
    std::uint32_t address = 0, size = 0;
  };
  Directory directory(std::uint32_t index) const;
  std::vector<PeFunction> arm_functions(std::string_view table) const;

  std::string_view bytes_, file_header_, optional_header_;
  std::vector<PeSection> sections_;
};

}  // namespace isakit

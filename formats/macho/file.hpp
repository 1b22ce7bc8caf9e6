// A read-only, bounds-checked view of a 64-bit Mach-O file, as macOS and iOS use. Damage throws
// FormatError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/feature.hpp"

namespace isakit {

/// Any thin Mach-O file, also of a kind that MachOFile refuses.
bool is_macho(std::string_view head);

/// One that holds a file for each of several architectures.
bool is_universal(std::string_view head);

struct MachOSlice {
  std::string name;  ///< as `lipo` has it
  std::string_view bytes;
};

std::vector<MachOSlice> slices_of(std::string_view universal);

struct MachOSection {
  enum Kind : std::uint8_t {
    plain,
    code,
    stubs,
    symbol_pointers,  ///< a slot for each of some symbols
    initialisers,
    initialiser_offsets,
    finalisers,
    per_thread,
  };

  std::string_view segment, title;
  std::uint64_t address = 0, size = 0;
  std::string_view bytes;  ///< empty where it is all zeros
  Kind kind = plain;
  bool writable = false;
  std::uint32_t first_indirect_symbol = 0;
};

struct MachOSymbol {
  std::string_view name;      ///< without the underscore that C's names get
  std::uint64_t address = 0;  ///< 0 if another file defines it
  bool is_exported = false;
};

/// A slot that the dynamic linker fills.
struct MachOFixup {
  std::uint64_t slot = 0;
  std::uint64_t target = 0;  ///< in this file; with a name, what is added to that
  std::string_view name = {};
};

class MachOFile {
 public:
  enum Kind : std::uint8_t { program, library, other };

  /// `bytes` must outlive this and every view that it returns.
  explicit MachOFile(std::string_view bytes);

  std::optional<Arch> arch() const;
  Kind kind() const;
  bool is_encrypted() const;
  std::uint64_t base() const { return base_; }
  const std::vector<MachOSection>& sections() const { return sections_; }

  /// Where a program starts; 0 for a library.
  std::uint64_t entry() const;
  std::string_view install_name() const;
  std::vector<std::string_view> libraries() const;
  std::vector<std::string_view> run_paths() const;

  /// By their numbers. Those of debuggers have no name.
  std::vector<MachOSymbol> symbols() const;
  /// In order. They survive stripping.
  std::vector<std::uint64_t> function_starts() const;
  /// Where jump tables and constants start among the code, in order.
  std::vector<std::uint64_t> data_in_code() const;
  std::vector<MachOFixup> fixups() const;

 private:
  struct Segment {
    std::uint64_t address = 0;
    std::string_view bytes;
  };
  class FixupReader;

  void read_segment(std::string_view command);
  std::string_view command(std::uint32_t type) const;
  std::vector<std::string_view> names_in(std::initializer_list<std::uint32_t> types) const;
  /// The part of the file whose offset and size stand at that place of such a command.
  std::string_view table(std::uint32_t type, std::uint64_t field = 8, std::uint64_t unit = 1) const;

  std::string_view bytes_;
  std::uint64_t base_ = 0;
  std::vector<std::string_view> commands_;
  std::vector<Segment> segments_;
  std::vector<MachOSection> sections_;
};

/// Takes one unsigned LEB128 number off the front.
std::uint64_t take_leb128(std::string_view& bytes);

}  // namespace isakit

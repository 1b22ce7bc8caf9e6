// A program, library or object as it would lie in memory, whatever its file format.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/coff/pe_file.hpp"
#include "formats/elf/file.hpp"
#include "formats/isakit/manifest.hpp"
#include "formats/isakit/uses.hpp"
#include "formats/macho/file.hpp"
#include "isa/isa.hpp"

namespace isakit {

struct Region {
  /// How code finds what lies here.
  enum Use : std::uint8_t { by_address, as_list, per_thread };

  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string_view bytes;  ///< shorter than `size` where the rest is zero
  bool code = false;
  bool writable = false;
  std::optional<CodeRole> role;  ///< in isakit's own sections
  std::string_view member;       ///< of a static archive
  bool is_linkage = false;       ///< the GOT or PLT, which only stand for references in the code
  Use use = by_address;
  bool is_fixed = false;  ///< writable only so that the loader can relocate it
};

Region::Use use_of(const ElfSection& section);

bool is_relocated_constant(const ElfSection& section);

/// A function that the file itself declares, by a symbol or an unwind record.
struct Extent {
  std::uint64_t address = 0;
  std::uint64_t size = 0;  ///< 0 where only the start is known
  std::string_view name;
};

/// Data that a symbol names.
struct Variable {
  std::uint64_t address = 0;
  std::uint64_t size = 0;  ///< 0 where only the start is known
  std::string_view name;
  bool is_exported = false;
};

struct Pointer {
  std::uint64_t slot = 0;
  std::uint64_t target = 0;
};

/// A symbol of another file, and the address through which the code reaches it.
struct Import {
  std::uint64_t slot = 0;
  std::string_view name;
};

/// Why code outside the file may enter it.
enum class Entrance : std::uint8_t {
  start,        ///< a program's entry point or main()
  initialiser,  ///< runs on loading; the entry point of such a host's module too
  resolver,     ///< an ifunc's, which also runs on loading
  finaliser,
  method,    ///< a function that Python, Node.js or a JVM is given to call
  exported,  ///< any other public function
};

struct Entry {
  std::uint64_t address = 0;
  Entrance entrance = Entrance::exported;
  std::string_view name;
};

/// What built a file, where that calls for advice of its own.
struct Makers {
  enum Toolchain : std::uint8_t { other, rust, go, zig, msvc };

  Toolchain toolchain = other;
  bool has_mimalloc = false;
};

/// What a file says of itself as a whole.
struct Identity {
  enum Kind : std::uint8_t { program, library, object };

  Arch arch{};
  Container container = Container::elf;
  Kind kind = library;
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> search_path;   ///< $ORIGIN is not yet replaced
  bool search_path_is_inherited = false;  ///< DT_RPATH rather than DT_RUNPATH
  FeatureSet noted = {};  ///< what an ELF ISA note, or Go's run time, demands on start-up
  std::vector<ManifestSet> sets;
  std::vector<UseRecord> uses;
  Makers makers;
};

/// Its views point into the file's bytes, which must outlive it.
struct Image : Identity {
  std::uint64_t base = 0;        ///< of a PE file, whose tables count from it
  std::string_view signature;    ///< where tools leave their names: .comment, or a PE file's stub
  bool fixed_addresses = false;  ///< so any constant may be an address
  std::vector<Region> regions;   ///< by address, like the next three
  std::vector<Extent> functions;
  std::vector<Pointer> pointers;
  std::vector<Import> imports;
  std::vector<Entry> entries;
  std::vector<Variable> variables;  ///< only of files with sets
  std::deque<std::string> storage;  ///< bytes and names that are not in the file as such

  Image() = default;
  Image(Image&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque allocates
  Image& operator=(Image&&) = default;

  const Region* region_at(std::uint64_t address) const;
  bool is_code(std::uint64_t address) const;
  /// From `address` to the end of its region; empty outside the file.
  std::string_view bytes_at(std::uint64_t address) const;
  /// The declared function that starts at `address` or covers it.
  const Extent* function_at(std::uint64_t address) const;
  /// The address stored at `slot`, or 0.
  std::uint64_t pointer_at(std::uint64_t slot) const;
  const Import* import_at(std::uint64_t slot) const;
  /// By set and ISA, the size of the code. What several variants share counts for the lowest.
  std::vector<std::vector<std::uint64_t>> variant_bytes() const;

  // For readers, in this order: regions first, the other tables when they are complete.
  void sort_regions();
  void sort_tables();
};

/// A linked ELF file that has an arch(). Throws FormatError on damage.
Image load_elf(const ElfFile& file);

/// A PE file that has an arch(). Throws FormatError on damage.
Image load_pe(const PeFile& file);

/// A Mach-O program or library that has an arch(). Throws FormatError on damage.
Image load_macho(const MachOFile& file);

struct ObjectMember {
  std::string_view name;  ///< within a static archive, else empty
  ElfFile file;
};

/// One or more relocatable ELF objects of one architecture, whose bytes may lie in `storage`.
/// Throws FormatError on damage.
Image link_objects(const std::vector<ObjectMember>& members, std::deque<std::string> storage = {});

}  // namespace isakit

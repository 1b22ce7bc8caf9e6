// The records and constants of x86-64 COFF objects, from Microsoft's "PE Format" specification.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace isakit::coff {

using ShortName = std::array<char, 8>;

struct Header {
  std::uint16_t machine, section_count;
  std::uint32_t time, symbols_offset, symbol_count;
  std::uint16_t optional_header_size, flags;
};

/// Of a "big object", whose section numbers have 32 bits.
struct BigHeader {
  std::uint16_t no_machine, all_ones, version, machine;
  std::uint32_t time;
  std::array<unsigned char, 16> class_id;
  std::array<std::uint32_t, 4> unused;
  std::uint32_t section_count, symbols_offset, symbol_count;
};

struct SectionHeader {
  ShortName name;
  std::uint32_t memory_size, address, size, offset, relocations_offset, lines_offset;
  std::uint16_t relocation_count, line_count;
  std::uint32_t flags;
};

#pragma pack(push, 1)
struct RelocationRecord {
  std::uint32_t offset, symbol;
  std::uint16_t type;
};

template <class SectionNumber>
struct SymbolRecord {
  ShortName name;
  std::uint32_t value;
  SectionNumber section;
  std::uint16_t type;
  std::uint8_t storage, extra_records;
};

/// The extra record of a section's own symbol.
struct SectionDefinition {
  std::uint32_t size;
  std::uint16_t relocation_count, line_count;
  std::uint32_t checksum;
  std::uint16_t parent;
  std::uint8_t selection, unused;
  std::uint16_t parent_high;
};
#pragma pack(pop)

constexpr std::uint16_t machine_x86_64 = 0x8664, most_in_16_bits = 0xffff;
constexpr std::array<unsigned char, 16> big_class_id = {
    0xc7, 0xa1, 0xba, 0xd1, 0xee, 0xba, 0xa9, 0x4b, 0xaf, 0x20, 0xfa, 0xf6, 0x6a, 0xa4, 0xdc, 0xb8};

constexpr std::uint32_t scn_code = 0x20, scn_data = 0x40, scn_zeros = 0x80, scn_info = 0x200,
                        scn_remove = 0x800, scn_comdat = 0x1000, scn_alignment = 0xf00000,
                        scn_many_relocations = 0x1000000, scn_discardable = 0x2000000,
                        scn_uncached = 0x4000000, scn_unpaged = 0x8000000, scn_shared = 0x10000000,
                        scn_execute = 0x20000000, scn_read = 0x40000000, scn_write = 0x80000000;
constexpr int alignment_shift = 20;

constexpr std::int32_t section_absolute = -1, section_debug = -2;
constexpr std::uint16_t type_function = 0x20;
constexpr std::uint8_t class_external = 2, class_static = 3, class_label = 6, class_file = 103,
                       class_weak = 105;
constexpr std::uint8_t select_unique = 1, select_any = 2, select_associative = 5;
constexpr std::string_view features_symbol = "@feat.00";
constexpr std::uint32_t weak_no_library = 1, weak_alias = 3;

/// The digits of a long section name's offset, where seven decimal ones are too few.
constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace isakit::coff

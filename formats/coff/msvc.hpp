// The COFF back end for Microsoft's ABI, as clang-cl writes it and link.exe and lld-link read it.
// It shares the records with MinGW's. docs/windows.md lists what is converted, and why.
#pragma once

#include "formats/coff/object.hpp"
#include "formats/coff/records.hpp"

namespace isakit {

/// A COMDAT's selection travels in Section::flags, where COFF has the alignment. 0 is no COMDAT.
constexpr int selection_shift = coff_flags_shift + coff::alignment_shift;
constexpr std::uint64_t selection_mask = std::uint64_t{coff::scn_alignment} << coff_flags_shift;

inline std::uint8_t selection_of(const Section& section) {
  return static_cast<std::uint8_t>((section.flags & selection_mask) >> selection_shift);
}

inline void set_selection(Section& section, std::uint8_t selection) {
  section.flags = (section.flags & ~selection_mask) | std::uint64_t{selection} << selection_shift;
}

/// Control-flow guard lists symbols by their positions. In the model each has a mark in
/// Symbol::other instead.
struct GuardTable {
  std::string_view section;
  std::uint8_t mark;
};

constexpr std::uint8_t guard_call_target = 0x10;
constexpr std::array<GuardTable, 4> guard_tables = {{{".gfids$y", guard_call_target},
                                                     {".giats$y", 0x20},
                                                     {".gljmp$y", 0x40},
                                                     {".gehcont$y", 0x80}}};

/// A relocation that the writer resolves itself, to the symbol's position.
constexpr std::uint32_t coff_symbol_position = 0x100ff;

/// The key in Object::properties of the four bytes that say which guards the code has.
constexpr std::uint32_t coff_features_property = 0;

ObjectFormat msvc_format();

/// The name that a section had in the file. The model's names tell more.
std::string name_in_file(const std::string& name);

/// The model's name for a start-up list that is tied to no variable.
std::string name_of_list(const std::string& name_in_file);

/// Afterwards each COMDAT is named after its leading symbol, or follows an earlier section, which
/// is its owner.
void arrange_for_msvc(Object& object);

/// Lets a variable that only some variants initialise give way to any other object's copy.
void reconcile_initialisers(const std::vector<Object*>& variants, bool is_optional);

}  // namespace isakit

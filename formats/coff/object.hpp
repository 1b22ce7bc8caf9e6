// The COFF back end of the object model, for MinGW on x86-64. docs/windows.md lists what COFF and
// its linkers lack, and what stands in for it.
#pragma once

#include <array>

#include "formats/object.hpp"

namespace isakit {

/// COFF keeps a relocation's addend in the field itself.
struct CoffRelocationKind {
  std::uint16_t coff_type;
  std::uint32_t type;  ///< in the model: ELF's number, where ELF has such a relocation
  std::uint8_t size;
  std::int8_t bias;  ///< from the field's value to the model's addend
};

constexpr std::uint32_t coff_pointer = 1, coff_relative = 2, coff_image_relative = 0x10003;

constexpr std::array<CoffRelocationKind, 7> coff_relocation_kinds = {{
    {1, coff_pointer, 8, 0},
    {2, 10, 4, 0},
    {3, coff_image_relative, 4, 0},
    {4, coff_relative, 4, -4},
    {4, 4, 4, -4},        // through the PLT, which Windows lacks
    {10, 0x1000a, 2, 0},  // the section's number
    {11, 0x1000b, 4, 0},  // from the section's start
}};

/// A section's flags that ELF lacks travel in the upper half of Section::flags.
constexpr int coff_flags_shift = 32;

/// Options for the linker, as text.
constexpr std::string_view directives_section_name = ".drectve";

ObjectFormat coff_format();

bool is_coff_object(std::string_view bytes);

/// read_coff_records(), then normalise_coff().
Object read_coff_object(std::string_view bytes);

/// arrange_for_coff(), then write_coff_records().
std::string write_coff_object(const Object& object);

/// The sections and symbols as they stand. A COMDAT section's group is its own symbol's name. For
/// Microsoft's ABI a section also keeps its selection, and an associative one has an owner.
Object read_coff_records(std::string_view bytes, Container container = Container::coff);

/// Adds what an ELF object would say: sizes, owners, and the names that pointers were written with.
void normalise_coff(Object& object);

/// Expresses groups, hidden symbols and weak symbols in ways that GNU ld and LLD both follow.
/// Afterwards a group has one section besides its attachments, and is named after a symbol in it.
void arrange_for_coff(Object& object);

std::string write_coff_records(const Object& object);

/// The names that `dllexport` has put among the directives.
std::vector<std::string> exported_names(const Object& object);

}  // namespace isakit

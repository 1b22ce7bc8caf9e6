// The ELF back end of the object model, whose numbers are ELF's own.
#pragma once

#include "formats/elf/file.hpp"
#include "formats/object.hpp"
#include "formats/unwind.hpp"

namespace isakit {

constexpr std::string_view property_section_name = ".note.gnu.property";
constexpr std::uint32_t property_note_type = 5;
constexpr std::uint32_t comdat_group_flag = 1;

ObjectFormat elf_format();

Object read_elf_object(const ElfFile& file);

std::string write_elf_object(const Object& object);

/// One section for each FDE of `table`, which holds its CIE and then the FDE, and is owned by the
/// code that it describes.
std::vector<Section> split_unwind_table(const Section& table, const std::vector<Symbol>& symbols);

/// The reverse, with each distinct CIE stored once.
Section join_unwind_records(const std::vector<const Section*>& records);

}  // namespace isakit

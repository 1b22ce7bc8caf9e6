#include "formats/object.hpp"

#include "formats/elf_object.hpp"

namespace isakit {

Object read_object(std::string_view bytes) { return read_elf_object(ElfFile(bytes)); }

std::string write_object(const Object& object) { return write_elf_object(object); }

}  // namespace isakit

#include "formats/object.hpp"

#include "formats/coff_object.hpp"
#include "formats/elf_object.hpp"

namespace isakit {

Object read_object(std::string_view bytes) {
  return is_coff_object(bytes) ? read_coff_object(bytes) : read_elf_object(ElfFile(bytes));
}

std::string write_object(const Object& object) {
  return object.container == Container::coff ? write_coff_object(object) : write_elf_object(object);
}

}  // namespace isakit

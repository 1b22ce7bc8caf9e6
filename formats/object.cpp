#include "formats/object.hpp"

#include <array>

#include "formats/bytes.hpp"
#include "formats/coff/msvc.hpp"
#include "formats/coff/object.hpp"
#include "formats/elf/object.hpp"

namespace isakit {
namespace {

// In the order of Container.
const std::array<ObjectFormat, 3>& formats() {
  static const std::array all = {elf_format(), coff_format(), msvc_format()};
  return all;
}

}  // namespace

const ObjectFormat& format_of(Container container) {
  return formats().at(static_cast<std::size_t>(container));
}

Object read_object(std::string_view bytes) {
  for (const ObjectFormat& format : formats()) {
    if (format.recognises(bytes)) return format.read(bytes);
  }
  throw FormatError("it is not an object file in a format that isakit knows");
}

Object read_object(std::string_view bytes, Container expected) {
  const ObjectFormat& format = format_of(expected);
  return format.recognises(bytes) ? format.read(bytes) : read_object(bytes);
}

std::string write_object(const Object& object) { return format_of(object.container).write(object); }

}  // namespace isakit

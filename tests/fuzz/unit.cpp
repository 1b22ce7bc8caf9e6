#include "dispatch/lto/unit.hpp"

#include "formats/elf/static_library.hpp"
#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) {
  // A thin library would have the fuzzer read whatever files it names.
  if (bytes.substr(0, 3) != "!<a" || !is_static_library(bytes)) {
    read_unit(bytes);
    return;
  }
  for (const std::string& member : read_members(bytes, {})) read_unit(member);
}

#include "formats/isakit/uses.hpp"

#include "formats/elf/file.hpp"
#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) {
  const auto records = is_elf(bytes) ? read_use_records(ElfFile(bytes)) : read_use_records(bytes);
  for (const Crossing& crossing : find_crossings(records)) describe(crossing);
}

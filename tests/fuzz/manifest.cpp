#include "formats/isakit/manifest.hpp"

#include "formats/elf/file.hpp"
#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) {
  const auto sets = is_elf(bytes) ? read_manifest(ElfFile(bytes)) : read_manifest(bytes);
  for (const ManifestSet& set : sets) {
    select_isa(set.isas, all_features);
    role_of_section(variant_section_name(Container::elf, set.id, set.isas.size() - 1), sets);
  }
}

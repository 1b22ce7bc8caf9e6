#include "dispatch/checks/linked.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/coff/pe_file.hpp"
#include "formats/elf/file.hpp"
#include "formats/isakit/uses.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::vector<UseRecord> records_to_tell(std::string_view bytes, const Words& arguments) {
  if (is_elf(bytes)) {
    const ElfFile file(bytes);
    const ElfSection* const comment = file.find_section(".comment");
    const std::string makers =
        join(arguments, " ") + std::string(comment != nullptr ? file.contents(*comment) : "");
    std::vector<UseRecord> records = read_use_records(file);
    // The other linkers have told of sources outside every set, and the compiles of exported
    // headers.
    const bool was_silent =
        contains(makers, " LLD ") || contains(makers, "mold ") || contains(makers, "ld=lld");
    const auto is_told = [&](const UseRecord& each) {
      return each.isas.empty() && (!was_silent || each.source.empty());
    };
    records.erase(std::remove_if(records.begin(), records.end(), is_told), records.end());
    return records;
  }
  if (pe_machine(bytes) == 0) return {};
  const PeFile file(bytes);
  for (const PeSection& section : file.sections()) {
    if (section.title == pe_uses_section_name) return read_use_records(section.bytes);
  }
  return {};
}

}  // namespace

void warn_of_crossings(const std::filesystem::path& linked, const Words& arguments) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(linked, ignored)) return;
  try {
    for (const Crossing& crossing : find_crossings(records_to_tell(read_file(linked), arguments))) {
      say("isacc: warning: " + describe(crossing) + "\n");
    }
  } catch (const FormatError&) {
    return;  // a link for another platform, which holds no set
  }
}

}  // namespace isakit

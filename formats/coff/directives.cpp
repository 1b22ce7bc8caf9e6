#include "formats/coff/directives.hpp"

#include <algorithm>
#include <unordered_set>

#include "formats/coff/msvc.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// With their quotes.
std::vector<std::string> options_in(const Object& object) {
  std::vector<std::string> options(1);
  for (const Section& section : object.sections) {
    if (section.name != directives_section_name) continue;
    bool is_quoted = false;
    for (const char letter : section.bytes + '\0') {
      is_quoted = letter != '\0' && is_quoted != (letter == '"');
      if (letter != '\0' && (is_quoted || letter != ' ')) {
        options.back() += letter;
      } else if (!options.back().empty()) {
        options.emplace_back();
      }
    }
  }
  options.pop_back();
  return options;
}

}  // namespace

std::vector<std::string> names_in_directives(const Object& object) {
  std::vector<std::string> names;
  for (std::string& option : options_in(object)) {
    option.erase(std::remove(option.begin(), option.end(), '"'), option.end());
    const std::size_t colon = option.find(':');
    if (colon == std::string::npos) continue;
    const std::string name = lower_case(option.substr(1, colon - 1));
    if (name != "export" && name != "include" && name != "alternatename" && name != "entry")
      continue;
    // As in /EXPORT:outside=inside,DATA.
    const std::string_view value = split(std::string_view(option).substr(colon + 1), ',').front();
    names.emplace_back(split(value, '=').back());
  }
  return names;
}

void add_directive(Object& object, std::string_view name, const std::string& value) {
  Section section;
  section.name = directives_section_name;
  section.flags = std::uint64_t{coff::scn_info | coff::scn_remove} << coff_flags_shift;
  section.bytes = " /" + std::string(name) + ":\"" + value + "\"";
  object.add(std::move(section));
}

// link.exe warns of a name that is exported twice.
void join_directives_once(Object& object) {
  std::string text;
  std::unordered_set<std::string> seen;
  for (const std::string& option : options_in(object)) {
    if (seen.insert(option).second) text += " " + option;
  }
  for (Section& section : object.sections) {
    if (section.name != directives_section_name) continue;
    section.bytes = text;
    text.clear();
  }
}

}  // namespace isakit

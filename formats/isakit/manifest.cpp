#include "formats/isakit/manifest.hpp"

#include <isakit/detail/manifest.h>

#include <algorithm>
#include <cstddef>

#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t body_offset = offsetof(isakit_set, choice_offset);
constexpr std::size_t id_length = 8;
constexpr std::size_t most_stored_isas = 36;
constexpr std::string_view position_digits = "0123456789abcdefghijklmnopqrstuvwxyz";

void add_record(std::uint32_t version, std::string_view body, std::vector<ManifestSet>& sets) {
  if (version != ISAKIT_MANIFEST_VERSION) {
    throw FormatError("its manifest has format " + std::to_string(version) +
                      ", which needs a newer isakit");
  }
  std::size_t at = sizeof(isakit_set) - body_offset;
  const auto next_line = [&] {
    const std::string_view line = load_text(body, at);
    at += line.size() + 1;
    return line;
  };
  ManifestSet set;
  const auto flags = load<std::uint32_t>(body, offsetof(isakit_set, flags) - body_offset);
  set.held = (flags & ISAKIT_SET_HELD) != 0;
  set.is_on_call = (flags & ISAKIT_SET_ON_CALL) != 0;
  set.name = next_line();
  set.id = next_line();
  for (std::string_view name = next_line(); !name.empty(); name = next_line()) {
    const std::optional<Isa> isa = find_isa(name);
    if (!isa) {
      throw FormatError("its manifest names the ISA " + quoted(name) +
                        ", which needs a newer isakit");
    }
    set.isas.push_back(*isa);
  }
  const bool mixed = std::any_of(set.isas.begin(), set.isas.end(),
                                 [&](const Isa& isa) { return isa.arch != set.isas[0].arch; });
  if (set.isas.empty() || set.isas.size() > most_stored_isas || mixed ||
      set.id.size() != id_length) {
    throw FormatError("its manifest is damaged");
  }
  if (std::none_of(sets.begin(), sets.end(),
                   [&](const auto& known) { return known.id == set.id; })) {
    sets.push_back(std::move(set));
  }
}

std::string section_stem(Container container, std::string_view id) {
  return container == Container::elf ? ".isakit." + std::string(id) + "."
                                     : ".i" + std::string(id.substr(0, 5));
}

}  // namespace

std::vector<ManifestSet> read_manifest(const ElfFile& file) {
  std::vector<ManifestSet> sets;
  for (const ElfNote& note : file.notes()) {
    if (note.owner == ISAKIT_MANIFEST_OWNER) add_record(note.type, note.contents, sets);
  }
  return sets;
}

std::vector<ManifestSet> read_manifest(std::string_view records) {
  std::vector<ManifestSet> sets;
  for (std::uint64_t at = 0; at + sizeof(isakit_set) <= records.size();) {
    const auto record = load<isakit_set>(records, at);
    if (record.owner_size == 0) {  // the linker's padding
      at += sizeof record.owner_size;
      continue;
    }
    add_record(record.version, slice(records, at + body_offset, record.size), sets);
    at += body_offset + align_up(record.size, 4);
  }
  return sets;
}

std::string set_id(std::string_view name, const std::vector<Isa>& isas, bool held) {
  std::string identity = std::to_string(ISAKIT_MANIFEST_VERSION) + (held ? " held " : " set ");
  identity += name;
  for (const Isa& isa : isas) identity += '\0' + isa.name;
  return hex_digest(identity).substr(0, id_length);
}

std::optional<CodeRole> role_of_section(std::string_view name,
                                        const std::vector<ManifestSet>& sets) {
  if (!starts_with(name, ".i")) return std::nullopt;
  name = name.substr(0, name.find('$'));  // COFF objects order sections by what follows it
  for (const Container container : {Container::elf, Container::coff}) {
    if (name == loader_section_name(container)) return CodeRole{CodeRole::loader, 0, 0};
    for (std::size_t set = 0; set < sets.size(); ++set) {
      if (!starts_with(name, section_stem(container, sets[set].id))) continue;
      if (name == stub_section_name(container, sets[set].id))
        return CodeRole{CodeRole::stubs, set, 0};
      for (std::size_t isa = 0; isa < sets[set].isas.size(); ++isa) {
        if (name == variant_section_name(container, sets[set].id, isa)) {
          return CodeRole{CodeRole::variant, set, isa};
        }
      }
    }
  }
  return std::nullopt;
}

std::string loader_section_name(Container container) {
  return container == Container::elf ? ".isakit.loader" : ".isaload";
}

std::string stub_section_name(Container container, std::string_view id) {
  return section_stem(container, id) + (container == Container::elf ? "stubs" : "_");
}

std::string variant_section_name(Container container, std::string_view id, std::size_t isa) {
  return section_stem(container, id) + position_digits.at(isa);
}

}  // namespace isakit

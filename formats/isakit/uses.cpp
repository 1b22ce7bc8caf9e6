#include "formats/isakit/uses.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::string_view owner = "isakit-uses";
constexpr std::uint32_t version = 1, owner_size = owner.size() + 1, header_size = 12 + owner_size;
constexpr std::array fields = {&SharedUse::family, &SharedUse::key,   &SharedUse::declaration,
                               &SharedUse::header, &SharedUse::macro, &SharedUse::through};

UseRecord read_record(std::uint32_t format, std::string_view body) {
  if (format != version) {
    throw FormatError("its record of shared declarations has format " + std::to_string(format) +
                      ", which needs a newer isakit");
  }
  const auto next_line = [&] {
    const std::string_view line = load_text(body, 0);
    body.remove_prefix(line.size() + 1);
    return std::string(line);
  };
  UseRecord record{next_line(), next_line(), {}};
  while (!body.empty()) {
    SharedUse& use = record.uses.emplace_back();
    for (const auto field : fields) use.*field = next_line();
  }
  return record;
}

Section note_for(const UseRecord& record, Container container) {
  std::string body = record.isas + '\0' + record.source + '\0';
  for (const SharedUse& use : record.uses) {
    for (const auto field : fields) body += use.*field + '\0';
  }
  Section note;
  note.name = container == Container::elf ? ".note.isakit.uses" : pe_uses_section_name;
  if (container == Container::elf) note.type = elf::sht_note;
  note.flags = Section::loaded;
  note.alignment = 4;
  note.bytes = bytes_of(owner_size, static_cast<std::uint32_t>(body.size()), version) +
               std::string(owner) + '\0' + body;
  note.bytes.resize(align_up(note.bytes.size(), 4));
  return note;
}

// The linker prints the section .gnu.warning.NAME where another file refers to NAME. A dispatched
// source refers to one for each key, and to one that stands for any key of the family.
constexpr std::string_view any_key = "*";

std::string symbol_for(const SharedUse& use, std::string_view key) {
  return "isakit_shared_" + hex_digest(use.family + " " + std::string(key));
}

constexpr std::string_view as_common = ".common";

void add_references(Object& object, const std::set<std::string>& names, References kinds) {
  // gold looks only at relocations. Type 0 changes nothing, on every architecture.
  Section references;
  references.name = ".isakit.shared";
  references.bytes.resize(1);
  const auto refer_to = [&](Symbol symbol) {
    references.relocations.push_back({0, 0, object.add(std::move(symbol)), 0});
  };
  for (const std::string& name : names) {
    if (kinds.weak) refer_to({name, 0, 0, Symbol::weak});
    if (kinds.common)
      refer_to({name + std::string(as_common), 1, 1, Symbol::global, Symbol::variable,
                Symbol::hidden, no_id, Symbol::common});
  }
  object.add(std::move(references));
}

void add_warnings(Object& object, const std::map<std::string, Crossing>& causes) {
  Section anchor;
  anchor.name = ".rodata.isakit";
  anchor.flags = Section::loaded;
  const SectionId anchor_id = object.add(std::move(anchor));
  for (const auto& [name, crossing] : causes) {
    for (const std::string& symbol : {name, name + std::string(as_common)}) {
      Section warning;
      warning.name = ".gnu.warning." + symbol;
      warning.bytes = "isacc: " + describe(crossing) + '\0';
      object.add(std::move(warning));
    }
    object.add(Symbol{name, 0, 0, Symbol::weak, Symbol::untyped, Symbol::visible, anchor_id});
  }
}

constexpr std::string_view flagged_mark = " -m";

}  // namespace

std::vector<SharedUse> of_flagged_sources(std::vector<SharedUse> uses) {
  for (SharedUse& use : uses) use.family += flagged_mark;
  return uses;
}

void add_use_records(Object& object, const std::vector<UseRecord>& records, References kinds) {
  std::set<std::string> references;
  std::map<std::string, Crossing> warnings;
  for (const UseRecord& record : records) {
    if (!record.uses.empty()) object.add(note_for(record, object.container));
    if (!format_of(object.container).has_link_warnings || record.source.empty()) continue;
    for (const SharedUse& use : record.uses) {
      if (!record.isas.empty()) {
        references.insert({symbol_for(use, use.key), symbol_for(use, any_key)});
        continue;
      }
      const Crossing crossing{use, {}, record.source};
      warnings.emplace(symbol_for(use, use.key.empty() ? any_key : use.key), crossing);
      if (!use.key.empty()) warnings.emplace(symbol_for(use, ""), crossing);
    }
  }
  if (!references.empty()) add_references(object, references, kinds);
  if (!warnings.empty()) add_warnings(object, warnings);
}

std::vector<UseRecord> read_use_records(const ElfFile& file) {
  std::vector<UseRecord> records;
  for (const ElfNote& note : file.notes()) {
    if (note.owner == owner) records.push_back(read_record(note.type, note.contents));
  }
  return records;
}

std::vector<UseRecord> read_use_records(std::string_view records) {
  std::vector<UseRecord> found;
  for (std::uint64_t at = 0; at + header_size <= records.size(); at += 4) {
    if (load<std::uint32_t>(records, at) == 0) continue;  // the linker's padding
    const auto size = load<std::uint32_t>(records, at + 4);
    found.push_back(
        read_record(load<std::uint32_t>(records, at + 8), slice(records, at + header_size, size)));
    at += header_size + align_up(size, 4) - 4;
  }
  return found;
}

std::vector<Crossing> find_crossings(const std::vector<UseRecord>& records) {
  // By family and key, a source of each list of ISAs.
  std::map<std::pair<std::string_view, std::string_view>,
           std::map<std::string_view, std::string_view>>
      dispatched;
  for (const UseRecord& record : records) {
    for (const SharedUse& use : record.uses) {
      if (record.isas.empty()) continue;
      dispatched[{use.family, use.key}].emplace(record.isas, record.source);
      dispatched[{use.family, any_key}].emplace(record.isas, record.source);
    }
  }
  std::vector<Crossing> crossings;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const UseRecord& record : records) {
    for (const SharedUse& use : record.uses) {
      for (const std::string_view key :
           {use.key.empty() ? any_key : std::string_view(use.key), std::string_view()}) {
        const auto& others = dispatched[{use.family, key}];
        // Of two sets, each pair is told once.
        const auto other = others.upper_bound(record.isas);
        if (other != others.end() && seen.emplace(use.declaration, record.source).second)
          crossings.push_back({use, std::string(other->second), record.source});
      }
    }
  }
  return crossings;
}

std::string describe(const Crossing& crossing) {
  const SharedUse& use = crossing.use;
  const std::string inside =
      crossing.inside.empty() ? "a dispatched source" : printable(crossing.inside);
  const std::string outside = printable(crossing.outside);
  const std::string family = use.family.substr(
      0, use.family.size() - (ends_with(use.family, flagged_mark) ? flagged_mark.size() : 0));
  return quoted(use.declaration) + " in " + quoted(use.header) +
         (use.macro.empty() ? " holds a vector whose alignment follows the ISA"
                            : " follows " + printable(use.macro)) +
         (use.through.empty() ? "" : ", and so does " + quoted(use.through)) + ". It is used by " +
         inside + " and " +
         (outside.empty() ? "offered by an exported header"
                          : "by " + outside + ", which is outside that set") +
         ", so a value that passes between them can be misread. " +
         (outside.empty() ? "Make it the same for every ISA or move it to a private header"
                          : "Dispatch " + outside + " in the same set") +
         ", or if no value passes, use ALLOW_SHARED or --allow-shared " +
         printable(use.key.empty() && family != use.header ? "'" + family + "::*'" : use.header) +
         ".";
}

}  // namespace isakit

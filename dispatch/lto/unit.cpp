#include "dispatch/lto/unit.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::string_view unit_section = ".isakit.lto", id_section = ".isakit.unit";
constexpr std::string_view version = "1";
constexpr std::uint64_t dropped_by_linkers = 0x80000000;  // SHF_EXCLUDE

class FieldWriter {
 public:
  void operator()(std::string_view text) {
    append(bytes, std::uint64_t{text.size()});
    bytes += text;
  }
  void operator()(const std::string& text) { (*this)(std::string_view(text)); }
  void operator()(std::size_t number) { append(bytes, std::uint64_t{number}); }
  void operator()(bool flag) { (*this)(std::size_t{flag ? 1U : 0U}); }
  void operator()(const Isa& isa) { (*this)(isa.name); }
  void operator()(const std::pair<const std::string, std::string>& entry) {
    (*this)(entry.first);
    (*this)(entry.second);
  }
  template <class List>
  void operator()(const List& list) {
    (*this)(list.size());
    for (const auto& item : list) (*this)(item);
  }

  std::string bytes;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  void operator()(std::size_t& number) {
    number = load<std::uint64_t>(rest_, 0);
    rest_.remove_prefix(sizeof(std::uint64_t));
  }
  void operator()(std::string& text) {
    const auto size = next<std::size_t>();
    text = slice(rest_, 0, size);
    rest_.remove_prefix(size);
  }
  void operator()(bool& flag) { flag = next<std::size_t>() != 0; }
  void operator()(Isa& isa) {
    const std::optional<Isa> found = find_isa(next<std::string>());
    if (!found) throw FormatError("it is for an ISA that needs a newer isacc");
    isa = *found;
  }
  void operator()(decltype(SourceFacts::wide)& map) {
    for (auto count = next<std::size_t>(); count != 0; --count) (*this)(map[next<std::string>()]);
  }
  template <class List>
  void operator()(List& list) {
    for (auto count = next<std::size_t>(); count != 0; --count)
      list.insert(list.end(), next<typename List::value_type>());
  }

  template <class Value>
  Value next() {
    Value value{};
    (*this)(value);
    return value;
  }

 private:
  std::string_view rest_;
};

template <class Unit, class Visit>
void for_each_field(Unit& unit, Visit& visit) {
  auto& facts = unit.facts;
  auto& declared = unit.declared;
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(unit.source, unit.compiler, unit.set.name, unit.set.isas, unit.set.held,
       unit.listed_set.isas);
  each(facts.interposable, facts.calls_by_name, facts.served_by, facts.instantiated, facts.wide);
  each(declared.of_headers, declared.of_source, declared.templates, unit.code);
}

// objcopy can rename or weaken a symbol, and `ld -r` can add other code. The intermediate code then
// no longer stands for the object.
std::string seal_of(const ElfFile& file) {
  Words parts;
  for (const ElfSection& section : file.sections()) {
    if ((section.flags & Section::loaded) != 0)
      parts.push_back(std::string(section.title) + " " + hex_digest(file.contents(section)));
    if (section.type != elf::sht_symtab) continue;
    for (const ElfSymbol& symbol : file.symbols(section)) {
      if (symbol.binding != Symbol::local)
        parts.push_back(std::string(symbol.name) + bytes_of(symbol.binding, symbol.other));
    }
  }
  std::sort(parts.begin(), parts.end());
  return hex_digest(join(parts, "\n"));
}

void check_lists(const LtoUnit& unit) {
  const std::size_t count = unit.set.isas.size();
  const std::vector<std::size_t>& servers = unit.facts.served_by;
  if (count == 0 || count > most_isas || unit.listed_set.isas.empty() ||
      unit.code.size() != count || (!servers.empty() && servers.size() != count) ||
      std::any_of(servers.begin(), servers.end(), [&](std::size_t isa) { return isa >= count; })) {
    throw FormatError("its intermediate code is damaged");
  }
}

}  // namespace

std::string write_with_unit(Object object, const LtoUnit& unit) {
  const std::string seal = seal_of(ElfFile(write_object(object)));
  FieldWriter writer;
  writer(version);
  writer(seal);
  for_each_field(unit, writer);
  Section id, code;
  id.name = id_section;
  id.bytes = seal + '\0';
  code.name = unit_section;
  code.flags = dropped_by_linkers;
  code.bytes = std::move(writer.bytes);
  object.add(std::move(id));
  object.add(std::move(code));
  return write_object(object);
}

std::optional<LtoUnit> read_unit(std::string_view bytes) {
  if (!is_elf(bytes) || !contains(bytes, unit_section)) return std::nullopt;
  const ElfFile file(bytes);
  const ElfSection* const section = file.find_section(unit_section);
  if (section == nullptr || file.header().type != elf::et_rel) return std::nullopt;
  FieldReader reader(file.contents(*section));
  if (reader.next<std::string>() != version) throw FormatError("it needs a newer isacc");
  LtoUnit unit;
  reader(unit.id);
  if (unit.id != seal_of(file)) throw FormatError("it was changed after it was compiled");
  for_each_field(unit, reader);
  check_lists(unit);
  unit.set.id = set_id(unit.set.name, unit.set.isas, unit.set.held);
  unit.listed_set.name = unit.set.name;
  unit.listed_set.id = set_id(unit.set.name, unit.listed_set.isas, false);
  unit.records = read_use_records(file);
  for (const ElfSection& table : file.sections()) {
    if (table.type != elf::sht_symtab) continue;
    for (const ElfSymbol& symbol : file.symbols(table)) {
      if (symbol.binding != Symbol::local && symbol.is_defined()) unit.defined.emplace(symbol.name);
    }
  }
  return unit;
}

NameSet units_linked_into(std::string_view bytes) {
  const ElfFile file(bytes);
  NameSet ids;
  for (const ElfSection& section : file.sections()) {
    if (section.title != id_section) continue;
    for (const std::string_view id : split(file.contents(section), '\0')) ids.emplace(id);
  }
  return ids;
}

}  // namespace isakit

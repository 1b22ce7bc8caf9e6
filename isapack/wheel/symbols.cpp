#include "isapack/wheel/symbols.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

const ElfSection* section_of_type(const ElfFile& file, std::uint32_t type) {
  const auto& all = file.sections();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.type == type; });
  return found == all.end() ? nullptr : &*found;
}

std::vector<ElfSymbol> dynamic_symbols(const ElfFile& file) {
  const ElfSection* const table = section_of_type(file, elf::sht_dynsym);
  if (table == nullptr)
    throw FormatError("it has no section for its symbols. Strip it with `strip`");
  return file.symbols(*table);
}

/// The versions that the file defines, by number.
std::map<std::uint16_t, std::string_view> version_names(const ElfFile& file) {
  struct Definition {
    std::uint16_t revision, flags, number, name_count;
    std::uint32_t hash, names, next;
  };
  std::map<std::uint16_t, std::string_view> names;
  const ElfSection* const table = section_of_type(file, elf::sht_gnu_verdef);
  if (table == nullptr) return names;
  const std::string_view records = file.contents(*table),
                         text = file.contents(file.section(table->link));
  for (std::uint64_t at = 0;;) {
    const auto definition = load<Definition>(records, at);
    if (definition.number > 1) {  // the first stands for the file itself
      names[definition.number] =
          load_text(text, load<std::uint32_t>(records, at + definition.names));
    }
    if (definition.next == 0) return names;
    at += definition.next;
  }
}

proxy::Kind kind_of(const ElfFile& file, const ElfSymbol& symbol) {
  constexpr std::array<std::string_view, 3> entries = {"PyInit_", "PyInitU_", "PyModExport"};
  const bool code = symbol.type == elf::stt_func || symbol.type == elf::stt_gnu_ifunc ||
                    (symbol.type == elf::stt_notype &&
                     (file.section(symbol.section).flags & elf::shf_execinstr) != 0);
  if (!code) return proxy::Kind::data;
  const auto is_entry = [&](std::string_view prefix) { return starts_with(symbol.name, prefix); };
  return std::any_of(entries.begin(), entries.end(), is_entry) ? proxy::Kind::module
                                                               : proxy::Kind::function;
}

bool is_exported(const ElfSymbol& symbol) {
  return symbol.section != 0 && symbol.binding != elf::stb_local && !symbol.name.empty();
}

std::vector<ProxySymbol> exports_of(const ElfFile& file) {
  constexpr std::uint16_t hidden = 0x8000;
  const std::vector<ElfSymbol> symbols = dynamic_symbols(file);
  const ElfSection* const numbers = section_of_type(file, elf::sht_gnu_versym);
  auto versions = version_names(file);
  std::vector<ProxySymbol> exports;
  for (std::size_t at = 0; at < symbols.size(); ++at) {
    const ElfSymbol& symbol = symbols[at];
    // A thread-local has no one address to point at. The wheel's own files get it from the build.
    if (!is_exported(symbol) || symbol.type == elf::stt_tls) continue;
    const auto number =
        numbers != nullptr ? load<std::uint16_t>(file.contents(*numbers), 2 * at) : 0;
    const std::string version(versions[number & ~hidden]);
    exports.push_back({std::string(symbol.name), kind_of(file, symbol), version,
                       !version.empty() && (number & hidden) != 0,
                       symbol.binding == elf::stb_weak});
  }
  return exports;
}

}  // namespace

std::vector<ProxySymbol> exports_of(const std::vector<std::string_view>& builds) {
  std::vector<ProxySymbol> modules, others;
  std::set<std::pair<std::string, std::string>> seen;
  for (const std::string_view build : builds) {
    for (ProxySymbol& symbol : exports_of(ElfFile(build))) {
      if (!seen.emplace(symbol.name, symbol.version).second) continue;
      (symbol.kind == proxy::Kind::module ? modules : others).push_back(std::move(symbol));
    }
  }
  modules.insert(modules.end(), others.begin(), others.end());
  return modules;
}

std::optional<std::string> shared_variable(std::string_view user, std::string_view library) {
  std::set<std::string_view> variables;
  for (const ElfSymbol& symbol : dynamic_symbols(ElfFile(library))) {
    if (is_exported(symbol) && (symbol.type == elf::stt_object || symbol.type == elf::stt_tls)) {
      variables.insert(symbol.name);
    }
  }
  // Defined ones count too: a program holds a copy of a library's variable.
  for (const ElfSymbol& symbol : dynamic_symbols(ElfFile(user))) {
    if (variables.count(symbol.name) != 0) return std::string(symbol.name);
  }
  return std::nullopt;
}

}  // namespace isakit

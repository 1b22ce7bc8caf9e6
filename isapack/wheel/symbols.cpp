#include "isapack/wheel/symbols.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/decoding.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/dynamic.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

ElfDynamic dynamic_part(const ElfFile& file) {
  if (file.section_of_type(elf::sht_dynsym) == nullptr) {
    throw FormatError("it has no section for its symbols. Strip it with `strip`");
  }
  return ElfDynamic(file);
}

proxy::Kind kind_of(const ElfFile& file, const ElfSymbol& symbol) {
  const bool code = symbol.type == elf::stt_func || symbol.type == elf::stt_gnu_ifunc ||
                    (symbol.type == elf::stt_notype &&
                     (file.section(symbol.section).flags & elf::shf_execinstr) != 0);
  if (!code) return proxy::Kind::data;
  return is_python_entry(symbol.name) ? proxy::Kind::module : proxy::Kind::function;
}

bool is_exported(const ElfSymbol& symbol) {
  return symbol.section != 0 && symbol.binding != elf::stb_local && !symbol.name.empty();
}

std::vector<ProxySymbol> exports_of(const ElfFile& file) {
  const ElfDynamic dynamic = dynamic_part(file);
  const std::vector<ElfSymbol> symbols = dynamic.symbols();
  const std::vector<SymbolVersion> versions = dynamic.versions();
  std::vector<ProxySymbol> exports;
  for (std::size_t at = 0; at < symbols.size(); ++at) {
    const ElfSymbol& symbol = symbols[at];
    // A thread-local has no one address to point at. The wheel's own files get it from the build.
    if (!is_exported(symbol) || symbol.type == elf::stt_tls) continue;
    const std::string version(versions[at].name);
    exports.push_back({std::string(symbol.name), kind_of(file, symbol), version,
                       !version.empty() && versions[at].is_hidden,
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
  for (const ElfSymbol& symbol : dynamic_part(ElfFile(library)).symbols()) {
    if (is_exported(symbol) && (symbol.type == elf::stt_object || symbol.type == elf::stt_tls)) {
      variables.insert(symbol.name);
    }
  }
  // Defined ones count too: a program holds a copy of a library's variable.
  for (const ElfSymbol& symbol : dynamic_part(ElfFile(user)).symbols()) {
    if (variables.count(symbol.name) != 0) return std::string(symbol.name);
  }
  return std::nullopt;
}

}  // namespace isakit

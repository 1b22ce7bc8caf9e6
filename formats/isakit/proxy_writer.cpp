// A proxy exports every symbol of the builds. Its functions jump through slots, and its initialiser
// calls the run-time part, which loads a build and points the slots and the symbol table at it.
#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/elf/shared_object.hpp"
#include "formats/isakit/proxy.hpp"
#include "formats/isakit/proxy_code.hpp"
#include "isa/architecture.hpp"

namespace isakit {
namespace {

// patchelf moves the first sections when it needs room, so those hold nothing that code refers to.
enum Part : std::uint8_t {
  hashes,
  strings,
  symbol_versions,
  versions,
  relocations,
  code,
  record,
  symbol_table,
  initialiser,
  dynamic,
  slots,
  part_count
};
using Addresses = std::vector<std::uint64_t>;

constexpr std::size_t word = 8;
constexpr std::size_t jump_size = 16, event_size = 32, event_count = 3;
constexpr std::size_t first_export = 2;  // after the null symbol and the run-time part's entry

constexpr std::uint32_t u32(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::uint16_t u16(std::uint64_t value) { return static_cast<std::uint16_t>(value); }

std::uint32_t elf_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<unsigned char>(letter);
    hash ^= hash >> 24 & 0xf0;
  }
  return hash & 0x0fffffff;
}

std::string list_of(const std::vector<std::string>& lines) {
  std::string list;
  for (const std::string& line : lines) list += line + '\0';
  return list + '\0';
}

/// Makes the sections for given addresses. A group is the same library without a proxy.
class Writer {
 public:
  Writer(Arch arch, const Proxy* proxy, const std::vector<ProxySymbol>& symbols, const Links& links)
      : arch_(arch), code_(proxy_code_of(arch)), proxy_(proxy), symbols_(symbols), links_(links) {
    for (const ProxySymbol& symbol : symbols) {
      if (!symbol.version.empty() && version_number(symbol.version) == 0) {
        versions_.push_back(symbol.version);
      }
    }
  }

  std::string write() {
    make_sections();
    at_ = lay_out(arch_, sections_);
    make_sections();
    return write_shared_object(arch_, sections_);
  }

 private:
  void make_sections() {
    const bool active = proxy_ != nullptr, versioned = !versions_.empty();
    std::vector<OutputSection> made(part_count);
    text_.assign(1, '\0');
    made[hashes] = {".hash", elf::sht_hash, false, false, hash_table(), ".dynsym", 0, 4};
    made[symbol_table] = {".dynsym",        elf::sht_dynsym, true, false,
                          symbol_records(), ".dynstr",       1,    sizeof(elf::SymbolRecord)};
    if (active && versioned) {
      made[symbol_versions] = {".gnu.version",    elf::sht_gnu_versym, false, false,
                               version_numbers(), ".dynsym",           0,     2};
      made[versions] = {".gnu.version_d", elf::sht_gnu_verdef,      false, false, version_records(),
                        ".dynstr",        u32(versions_.size() + 1)};
    }
    if (active) {
      made[relocations] = {".rela.dyn",          elf::sht_rela, false, false,
                           relocation_records(), ".dynsym",     0,     sizeof(elf::Rela)};
      made[code] = {".text", elf::sht_progbits, false, true, machine_code()};
      made[record] = {proxy::section_name, elf::sht_progbits, false, false, proxy_record()};
      made[initialiser] = {".init_array", elf::sht_init_array, true, false,
                           std::string(word, '\0')};
      made[slots] = {".got", elf::sht_progbits, true, false,
                     std::string(slot_of(symbols_.size()) - at_[slots], '\0')};
    }
    made[dynamic] = {".dynamic",      elf::sht_dynamic, true, false,
                     dynamic_table(), ".dynstr",        0,    2 * word};
    made[strings] = {".dynstr", elf::sht_strtab, false, false, text_};
    sections_ = std::move(made);
  }

  std::uint32_t add_text(const std::string& name) {
    text_ += name + '\0';
    return u32(text_.size() - name.size() - 1);
  }

  // The first slot holds the run-time part's entry.
  std::uint64_t slot_of(std::size_t symbol) const { return at_[slots] + (symbol + 1) * word; }
  std::uint64_t code_of(proxy::Event event) const {
    return at_[code] + static_cast<std::size_t>(event) * event_size;
  }
  std::uint64_t code_of(std::size_t symbol) const {
    return at_[code] + event_count * event_size + symbol * jump_size;
  }

  std::size_t version_number(const std::string& version) const {
    const auto found = std::find(versions_.begin(), versions_.end(), version);
    return found == versions_.end() ? 0 : 2 + (found - versions_.begin());
  }

  std::string hash_table() const {
    const std::size_t bucket_count = symbols_.size() + 16;
    std::vector<std::uint32_t> buckets(bucket_count);
    std::vector<std::uint32_t> chain(proxy_ != nullptr ? first_export : 1);
    for (const ProxySymbol& symbol : symbols_) {
      std::uint32_t& bucket = buckets[elf_hash(symbol.name) % bucket_count];
      chain.push_back(bucket);
      bucket = u32(chain.size() - 1);
    }
    std::string table = bytes_of(u32(buckets.size()), u32(chain.size()));
    for (const std::uint32_t entry : buckets) append(table, entry);
    for (const std::uint32_t entry : chain) append(table, entry);
    return table;
  }

  // A value of 0 hides a symbol. Data stays hidden until it can name the build's own.
  std::string symbol_records() {
    std::string table = bytes_of(elf::SymbolRecord{});
    if (proxy_ == nullptr) return table;
    append(table, elf::SymbolRecord{add_text(ISAKIT_PROXY_ENTRY),
                                    elf::stb_global << 4 | elf::stt_func, 0, 0, 0, 0});
    const std::uint16_t section = section_number(sections_, ".text");
    for (std::size_t at = 0; at < symbols_.size(); ++at) {
      const ProxySymbol& symbol = symbols_[at];
      const bool data = symbol.kind == proxy::Kind::data;
      const auto info =
          static_cast<std::uint8_t>((symbol.weak ? elf::stb_weak : elf::stb_global) << 4 |
                                    (data ? elf::stt_object : elf::stt_func));
      append(table,
             elf::SymbolRecord{add_text(symbol.name), info, 0, section, data ? 0 : code_of(at), 0});
    }
    return table;
  }

  std::string version_numbers() const {
    constexpr std::size_t unversioned = 1;
    std::string table = bytes_of(u16(0), u16(unversioned));
    for (const ProxySymbol& symbol : symbols_) {
      append(table, u16(std::max(unversioned, version_number(symbol.version)) |
                        (symbol.is_old_version ? elf::versym_hidden : 0)));
    }
    return table;
  }

  std::string version_records() {
    constexpr std::uint32_t head_size = 20, record_size = 28;
    std::string table;
    for (std::size_t at = 0; at <= versions_.size(); ++at) {
      const bool base = at == 0;
      const std::string& name = base ? proxy_->set : versions_[at - 1];
      table += bytes_of(u16(1), u16(base ? 1 : 0), u16(at + 1), u16(1), elf_hash(name), head_size,
                        at == versions_.size() ? 0 : record_size, add_text(name), u32(0));
    }
    return table;
  }

  std::string relocation_records() const {
    const auto& types = architecture(arch_).elf_relocations;
    return bytes_of(elf::Rela{at_[initialiser], types.relative, 0,
                              static_cast<std::int64_t>(code_of(proxy::Event::load))},
                    elf::Rela{at_[slots], types.global_data, 1, 0});
  }

  std::string machine_code() const {
    std::string bytes;
    for (std::uint32_t event = 0; event < event_count; ++event) {
      bytes += code_.arguments(at_[code] + bytes.size(), at_[record], event);
      bytes += code_.jump(at_[code] + bytes.size(), at_[slots]);
      bytes.resize(align_up(bytes.size(), event_size), code_.padding);
    }
    for (std::size_t at = 0; at < symbols_.size(); ++at) {
      bytes += code_.jump(code_of(at), slot_of(at));
      bytes.resize(align_up(bytes.size(), jump_size), code_.padding);
    }
    return bytes;
  }

  std::string proxy_record() const {
    std::string lines = proxy_->set + '\0';
    for (const Isa& isa : proxy_->isas) lines += isa.name + '\0';
    lines += '\0';
    for (const std::vector<std::string>& files : proxy_->files) lines += list_of(files);
    const proxy::Header header{proxy::version,
                               u32(symbols_.size()),
                               at_[record],
                               at_[record] + sizeof header + lines.size(),
                               at_[symbol_table] + first_export * sizeof(elf::SymbolRecord),
                               slot_of(0),
                               code_of(proxy::Event::call),
                               code_of(proxy::Event::import)};
    for (const ProxySymbol& symbol : symbols_) {
      lines += static_cast<char>(symbol.kind) + symbol.name + '\0';
      lines += (symbol.is_old_version ? symbol.version : "") + '\0';
    }
    return bytes_of(header) + lines;
  }

  std::string dynamic_table() {
    std::string table;
    const auto add = [&](std::uint64_t tag, std::uint64_t value) { table += bytes_of(tag, value); };
    for (const std::string& name : links_.needed) add(elf::dt_needed, add_text(name));
    // Not DT_RUNPATH, which LD_LIBRARY_PATH overrides and the libraries below do not inherit.
    add(elf::dt_rpath, add_text(links_.search_path));
    add(elf::dt_hash, at_[hashes]);
    add(elf::dt_strtab, at_[strings]);
    add(elf::dt_strsz, text_.size());
    add(elf::dt_symtab, at_[symbol_table]);
    add(elf::dt_syment, sizeof(elf::SymbolRecord));
    if (proxy_ != nullptr) {
      add(elf::dt_rela, at_[relocations]);
      add(elf::dt_relasz, relocation_records().size());
      add(elf::dt_relaent, sizeof(elf::Rela));
      add(elf::dt_init_array, at_[initialiser]);
      add(elf::dt_init_arraysz, word);
    }
    if (!versions_.empty()) {
      add(elf::dt_versym, at_[symbol_versions]);
      add(elf::dt_verdef, at_[versions]);
      add(elf::dt_verdefnum, versions_.size() + 1);
    }
    add(0, 0);
    return table;
  }

  Arch arch_;
  const ProxyCode& code_;
  const Proxy* proxy_;
  const std::vector<ProxySymbol>& symbols_;
  const Links& links_;
  std::vector<std::string> versions_;
  Addresses at_ = Addresses(part_count);
  std::vector<OutputSection> sections_;
  std::string text_;
};

}  // namespace

std::string write_proxy(const Proxy& proxy, const std::vector<ProxySymbol>& symbols,
                        const Links& links) {
  return Writer(proxy.isas.front().arch, &proxy, symbols, links).write();
}

std::string write_group(Arch arch, const Links& links) {
  return Writer(arch, nullptr, {}, links).write();
}

}  // namespace isakit

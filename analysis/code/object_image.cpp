// Links ELF objects in memory, just far enough for calls and addresses to lead where they will in a
// program. A static archive is linked whole, since a CPU test and the code that it guards are
// usually in different members.
#include <algorithm>
#include <unordered_map>

#include "analysis/code/host_entries.hpp"
#include "analysis/code/instruction_set.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// Far from any round number, so that constants are seldom taken for addresses.
constexpr std::uint64_t first_address = 0x41235000;

void patch(const Fixup& fixup, std::string& code, std::uint64_t at, std::uint64_t place,
           std::uint64_t value) {
  if (fixup.kind == Fixup::page) value = (value >> 12) - (place >> 12);
  if (fixup.kind == Fixup::relative) value -= place;
  if (fixup.top < 64) value &= (std::uint64_t{1} << fixup.top) - 1;
  const std::uint64_t mask = ((std::uint64_t{1} << fixup.width) - 1) << fixup.position;
  const std::uint64_t field = value >> fixup.low << fixup.position & mask;
  store(code, at, static_cast<std::uint32_t>((load<std::uint32_t>(code, at) & ~mask) | field));
}

struct Placed {
  const ObjectMember* member;
  std::vector<std::uint64_t> addresses;  ///< by section; 0 for one that is left out
  std::vector<std::string*> code;        ///< by section
  std::vector<ElfSymbol> symbols;

  std::uint64_t address_of(const ElfSymbol& symbol) const {
    const bool is_placed = symbol.section < addresses.size() && addresses[symbol.section] != 0;
    return is_placed ? addresses[symbol.section] + symbol.value : 0;
  }
};

class Linker {
 public:
  Image link(const std::vector<ObjectMember>& members, std::deque<std::string> storage) && {
    image_.arch = members.front().file.arch().value();
    image_.kind = Identity::object;
    image_.fixed_addresses = true;
    image_.storage = std::move(storage);
    for (const ObjectMember& member : members) {
      add_sets(read_manifest(member.file));
      for (UseRecord& record : read_use_records(member.file))
        image_.uses.push_back(std::move(record));
    }
    std::vector<Placed> objects;
    objects.reserve(members.size());
    for (const ObjectMember& member : members) objects.push_back(place(member));
    image_.sort_regions();
    // As in a link, the first definition of a weak symbol serves everyone.
    for (const bool weak : {false, true}) {
      for (const Placed& object : objects) define(object, weak);
    }
    const std::uint64_t table = next_ = align_up(next_, 8);
    for (const Placed& object : objects) relocate(object);
    image_.regions.push_back(
        {table, next_ - table, "", false, true, {}, "", true, Region::by_address, true});
    if (next_ - first_address > instruction_set_of(image_.arch).call_reach) {
      throw FormatError("its sections are too large to be linked together");
    }
    image_.sort_tables();
    add_host_entries(image_);
    image_.sort_tables();
    return std::move(image_);
  }

 private:
  void add_sets(const std::vector<ManifestSet>& sets) {
    for (const ManifestSet& set : sets) {
      const auto is_same = [&](const ManifestSet& known) { return known.id == set.id; };
      if (std::none_of(image_.sets.begin(), image_.sets.end(), is_same)) image_.sets.push_back(set);
    }
  }

  Placed place(const ObjectMember& member) {
    const ElfFile& file = member.file;
    Placed object{&member, {}, {}, {}};
    std::uint64_t stored = 0;
    for (const ElfSection& section : file.sections()) {
      std::uint64_t& address = object.addresses.emplace_back(0);
      std::string*& code = object.code.emplace_back(nullptr);
      if (section.type == elf::sht_symtab && object.symbols.empty()) {
        object.symbols = file.symbols(section);
      }
      stored += file.contents(section).size();
      if (stored > file.bytes().size()) throw FormatError("it is damaged: its sections overlap");
      if ((section.flags & elf::shf_alloc) == 0 || section.title == ".eh_frame") continue;

      Region region{address = align_up(next_, 16),
                    section.size,
                    file.contents(section),
                    false,
                    (section.flags & elf::shf_write) != 0,
                    {},
                    member.name,
                    false,
                    use_of(section),
                    is_relocated_constant(section)};
      // Large arrays of zeros need addresses only as far as a flag in them could lie.
      if (region.bytes.empty()) region.size = std::min<std::uint64_t>(region.size, 1 << 20);
      if ((section.flags & elf::shf_execinstr) != 0) {
        code = &image_.storage.emplace_back(region.bytes);
        region.bytes = *code;
        region.code = true;
        region.role = role_of_section(section.title, image_.sets);
      }
      next_ = address + region.size + 1;
      image_.regions.push_back(region);
    }
    return object;
  }

  void define(const Placed& object, bool weak) {
    for (const ElfSymbol& symbol : object.symbols) {
      const std::uint64_t address = object.address_of(symbol);
      if (address == 0 || (symbol.binding == elf::stb_weak) != weak) continue;
      const bool is_global = symbol.binding != elf::stb_local;
      const bool wins = is_global && globals_.emplace(symbol.name, address).second;
      if (symbol.type == elf::stt_object && !image_.sets.empty())
        image_.variables.push_back({address, symbol.size, symbol.name, wins});
      const bool is_function = symbol.type == elf::stt_func || symbol.type == elf::stt_gnu_ifunc ||
                               (symbol.type == elf::stt_notype && is_global);
      if (!is_function || !image_.is_code(address)) continue;
      image_.functions.push_back({address, symbol.size, symbol.name});
      if (symbol.type == elf::stt_gnu_ifunc) {
        image_.entries.push_back({address, Entrance::resolver, symbol.name});
      }
      const std::optional<CodeRole>& role = image_.region_at(address)->role;
      const bool is_public = !role || role->kind == CodeRole::stubs ||
                             (role->kind == CodeRole::variant && role->isa == 0);
      if (wins && is_public) {
        const Entrance entrance = symbol.name == "main" ? Entrance::start : Entrance::exported;
        image_.entries.push_back({address, entrance, symbol.name});
      }
    }
  }

  std::uint64_t resolve(const Placed& object, std::uint32_t index) {
    if (index >= object.symbols.size()) throw FormatError("it is damaged: a symbol is missing");
    const ElfSymbol& symbol = object.symbols[index];
    if (symbol.binding == elf::stb_local) return object.address_of(symbol);
    const auto [known, is_new] = globals_.emplace(symbol.name, next_);
    if (is_new) {
      if (symbol.special == 0) image_.imports.push_back({next_, symbol.name});
      next_ += 64;
    }
    return known->second;
  }

  std::uint64_t slot_for(std::uint64_t address) {
    const auto [known, is_new] = slots_.emplace(address, next_);
    if (is_new) {
      image_.pointers.push_back({next_, address});
      next_ += 8;
    }
    return known->second;
  }

  void add_pointer(const ElfSection& section, std::uint64_t place, std::uint64_t target) {
    image_.pointers.push_back({place, target});
    if (section.type == elf::sht_init_array || section.type == elf::sht_preinit_array ||
        starts_with(section.title, ".ctors")) {
      image_.entries.push_back({target, Entrance::initialiser, {}});
    } else if (section.type == elf::sht_fini_array) {
      image_.entries.push_back({target, Entrance::finaliser, {}});
    }
  }

  void relocate(const Placed& object) {
    const ElfFile& file = object.member->file;
    for (const ElfSection& table : file.sections()) {
      if (table.type != elf::sht_rela) continue;
      const ElfSection& section = file.section(table.info);
      if (object.addresses[table.info] == 0) continue;
      std::string* code = object.code[table.info];
      for (const elf::Rela& record : file.relocations(table)) {
        for (const Fixup& fixup : instruction_set_of(image_.arch).fixups) {
          if (fixup.type != record.type) continue;
          std::uint64_t value = resolve(object, record.symbol);
          if (fixup.through_table) value = slot_for(value);
          value += static_cast<std::uint64_t>(record.addend);
          const std::uint64_t place = object.addresses[table.info] + record.offset;
          if (fixup.kind == Fixup::pointer) {
            add_pointer(section, place, value);
          } else if (code != nullptr) {
            patch(fixup, *code, record.offset, place, value);
          }
        }
      }
    }
  }

  Image image_;
  std::uint64_t next_ = first_address;
  std::unordered_map<std::string_view, std::uint64_t> globals_;
  std::unordered_map<std::uint64_t, std::uint64_t> slots_;
};

}  // namespace

Image link_objects(const std::vector<ObjectMember>& members, std::deque<std::string> storage) {
  return Linker().link(members, std::move(storage));
}

}  // namespace isakit

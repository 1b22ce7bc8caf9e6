#include "analysis/code/image.hpp"

#include <algorithm>
#include <cctype>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// The last of `items` whose `key` is not above `value`.
template <class Item>
const Item* last_up_to(const std::vector<Item>& items, std::uint64_t Item::* key,
                       std::uint64_t value) {
  const auto after = std::partition_point(items.begin(), items.end(),
                                          [&](const Item& item) { return item.*key <= value; });
  return after == items.begin() ? nullptr : &after[-1];
}

template <class Item>
void sort_by(std::vector<Item>& items, std::uint64_t Item::* key) {
  const auto before = [&](const Item& a, const Item& b) { return a.*key < b.*key; };
  if (!std::is_sorted(items.begin(), items.end(), before)) {
    std::stable_sort(items.begin(), items.end(), before);
  }
}

}  // namespace

Region::Use use_of(const ElfSection& section) {
  if ((section.flags & elf::shf_tls) != 0) return Region::per_thread;
  // The linker gives such a section __start_ and __stop_ symbols.
  const bool is_identifier =
      std::all_of(section.title.begin(), section.title.end(),
                  [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
  return is_identifier ? Region::as_list : Region::by_address;
}

bool is_relocated_constant(const ElfSection& section) {
  return starts_with(section.title, ".data.rel.ro");
}

const Region* Image::region_at(std::uint64_t address) const {
  const Region* region = last_up_to(regions, &Region::address, address);
  return region != nullptr && address - region->address < region->size ? region : nullptr;
}

bool Image::is_code(std::uint64_t address) const {
  const Region* region = region_at(address);
  return region != nullptr && region->code && address - region->address < region->bytes.size();
}

std::string_view Image::bytes_at(std::uint64_t address) const {
  const Region* region = region_at(address);
  if (region == nullptr || address - region->address >= region->bytes.size()) return {};
  return region->bytes.substr(address - region->address);
}

const Extent* Image::function_at(std::uint64_t address) const {
  const Extent* extent = last_up_to(functions, &Extent::address, address);
  if (extent == nullptr) return nullptr;
  return address == extent->address || address - extent->address < extent->size ? extent : nullptr;
}

std::uint64_t Image::pointer_at(std::uint64_t slot) const {
  const Pointer* pointer = last_up_to(pointers, &Pointer::slot, slot);
  return pointer != nullptr && pointer->slot == slot ? pointer->target : 0;
}

const Import* Image::import_at(std::uint64_t slot) const {
  const Import* import = last_up_to(imports, &Import::slot, slot);
  return import != nullptr && import->slot == slot ? import : nullptr;
}

std::vector<std::vector<std::uint64_t>> Image::variant_bytes() const {
  std::vector<std::vector<std::uint64_t>> bytes;
  bytes.reserve(sets.size());
  for (const ManifestSet& set : sets) bytes.emplace_back(set.isas.size());
  for (const Region& region : regions) {
    if (region.role && region.role->kind == CodeRole::variant)
      bytes[region.role->set][region.role->isa] += region.size;
  }
  return bytes;
}

void Image::sort_regions() {
  const auto is_empty = [](const Region& region) { return region.size == 0; };
  regions.erase(std::remove_if(regions.begin(), regions.end(), is_empty), regions.end());
  sort_by(regions, &Region::address);
  std::uint64_t end = 0;
  for (const Region& region : regions) {
    if (region.address < end || region.address + region.size < region.address) {
      throw FormatError("it is damaged: its parts overlap in memory");
    }
    end = region.address + region.size;
  }
}

void Image::sort_tables() {
  sort_by(pointers, &Pointer::slot);
  sort_by(imports, &Import::slot);
  const auto is_stray = [&](const Entry& entry) { return !is_code(entry.address); };
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_stray), entries.end());
  for (const Entry& entry : entries) functions.push_back({entry.address, 0, entry.name});

  sort_by(functions, &Extent::address);
  std::size_t count = 0;
  for (const Extent& each : functions) {
    if (!is_code(each.address)) continue;
    if (count == 0 || functions[count - 1].address != each.address) functions[count++] = each;
    Extent& kept = functions[count - 1];
    kept.size =
        std::min<std::uint64_t>(std::max(kept.size, each.size), bytes_at(kept.address).size());
    if (kept.name.empty()) kept.name = each.name;
  }
  functions.resize(count);
  functions.shrink_to_fit();
}

}  // namespace isakit

#include "analysis/graph/data_pieces.hpp"

#include <algorithm>
#include <tuple>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

struct Cut {
  std::uint64_t address = 0;
  const Variable* variable = nullptr;
  bool is_access = false;

  std::uint64_t size() const { return variable != nullptr ? variable->size : 0; }
};

std::vector<bool> regions_with_pointers(const Image& image) {
  std::vector<bool> found(image.regions.size());
  const auto note = [&](std::uint64_t slot) {
    const Region* region = image.region_at(slot);
    if (region != nullptr && !region->is_linkage && !region->code)
      found[region - image.regions.data()] = true;
  };
  for (const Pointer& pointer : image.pointers) note(pointer.slot);
  for (const Import& import : image.imports) note(import.slot);
  return found;
}

bool is_zero(const Image& image, std::uint64_t slot) {
  const std::string_view bytes = image.bytes_at(slot);
  return bytes.size() >= 8 && load<std::uint64_t>(bytes, 0) == 0 && image.pointer_at(slot) == 0 &&
         image.import_at(slot) == nullptr;
}

/// Whether it is the word of a vtable that lies between an offset and the functions.
bool points_at_type(const Image& image, const Pointer& pointer) {
  const auto is_address = [&](std::uint64_t slot) {
    return image.pointer_at(slot) != 0 || image.import_at(slot) != nullptr;
  };
  const std::uint64_t next = pointer.slot + 8;
  if (image.is_code(pointer.target) || is_address(pointer.slot - 8) || !is_address(pointer.target))
    return false;
  const std::uint64_t name = image.pointer_at(pointer.target + 8);
  const std::string_view first = image.is_code(name) ? "" : image.bytes_at(name).substr(0, 1);
  return !first.empty() && contains("123456789NSZ*", first) &&
         (image.is_code(image.pointer_at(next)) || image.import_at(next) != nullptr ||
          is_zero(image, next));
}

/// By address, and there the one that says most first.
std::vector<Cut> find_cuts(const Image& image, const std::vector<Mention>& mentions) {
  const std::vector<bool> is_wanted = regions_with_pointers(image);
  std::vector<Cut> cuts;
  const auto add = [&](const Cut& cut) {
    const Region* region = image.region_at(cut.address);
    if (region == nullptr || !is_wanted[region - image.regions.data()]) return;
    if (region->use == Region::by_address || cut.address == region->address) cuts.push_back(cut);
  };
  for (const Region& region : image.regions) add({region.address});
  for (const Variable& variable : image.variables) {
    add({variable.address, &variable});
    add({variable.address + variable.size});
  }
  // Code names one of the places in a vtable where functions start, and counts to the others.
  std::vector<std::uint64_t> within_vtables;
  for (const Pointer& pointer : image.pointers) {
    if (!points_at_type(image, pointer)) continue;
    within_vtables.push_back(pointer.slot + 8);
    if (is_zero(image, pointer.slot - 8)) add({pointer.slot - 8});
  }
  for (const Mention& mention : mentions) {
    if (!std::binary_search(within_vtables.begin(), within_vtables.end(), mention.to))
      add({mention.to, nullptr, mention.is_access()});
  }
  const auto key = [](const Cut& cut) {
    return std::tuple(cut.address, ~cut.size(), cut.is_access);
  };
  std::sort(cuts.begin(), cuts.end(), [&](const Cut& a, const Cut& b) { return key(a) < key(b); });
  return cuts;
}

}  // namespace

DataPieces::DataPieces(const Image& image, const std::vector<Mention>& mentions) {
  std::uint64_t next = 0;
  for (const Cut& cut : find_cuts(image, mentions)) {
    if (cut.address < next) continue;
    const Region& region = *image.region_at(cut.address);
    const std::uint64_t end = region.address + region.size;
    next = cut.address + std::clamp<std::uint64_t>(cut.size(), 1, end - cut.address);
    auto table = static_cast<std::uint32_t>(pieces_.size());
    if (cut.address != region.address) {
      pieces_.back().end = cut.address;
      if (cut.is_access) table = pieces_.back().table;
    }
    pieces_.push_back({cut.address, end, cut.variable != nullptr ? cut.variable->name : "", table});
  }
}

std::optional<std::uint32_t> DataPieces::at(std::uint64_t address) const {
  const auto after = std::partition_point(pieces_.begin(), pieces_.end(),
                                          [&](const Piece& each) { return each.start <= address; });
  if (after == pieces_.begin() || address >= after[-1].end) return std::nullopt;
  return static_cast<std::uint32_t>(after - pieces_.begin() - 1);
}

std::optional<std::uint32_t> DataPieces::before(std::uint32_t piece) const {
  if (piece == 0 || pieces_[piece - 1].end != pieces_[piece].start) return std::nullopt;
  return piece - 1;
}

}  // namespace isakit

#include "analysis/evaluation/variables.hpp"

#include <algorithm>
#include <utility>

namespace isakit::evaluation {
Value Variables::initial(std::uint64_t word) const {
  if (const std::uint64_t target = image_.pointer_at(word)) return Value::constant(target);
  Value value;
  if (image_.import_at(word) != nullptr) return value;
  const Region* region = nullptr;
  for (std::uint64_t at = 0; at < 8; ++at) {
    if (region == nullptr || word + at - region->address >= region->size)
      region = image_.region_at(word + at);
    if (region == nullptr) continue;
    const std::uint64_t offset = word + at - region->address;
    const auto byte =
        static_cast<unsigned char>(offset < region->bytes.size() ? region->bytes[offset] : 0);
    value.known |= std::uint64_t{0xFF} << 8 * at;
    value.bits |= std::uint64_t{byte} << 8 * at;
  }
  return value;
}

std::uint64_t Variables::mask_of(std::uint64_t word) const {
  const auto found = words_.find(word);
  return found != words_.end() ? found->second.mask : 0;
}

std::size_t Variables::count_writers(std::uint64_t word) const {
  const auto found = words_.find(word);
  return found != words_.end() ? found->second.writes.size() : 0;
}

Value Variables::read(std::uint64_t word, std::uint32_t reader) const {
  const auto found = words_.find(word);
  if (found == words_.end()) return {};
  Value value = initial(word);
  std::uint64_t changed = 0, of_cpu = 0;
  for (const Write& write : found->second.writes) {
    if (write.writer == reader) continue;
    value = spliced(either_by_cpu(value, write.value), spliced(write.value, value, write.changed),
                    changed & write.changed);
    changed |= write.changed;
    of_cpu |= write.value.of_cpu;
  }
  value.of_cpu |= of_cpu;
  return spliced(value, {}, found->second.mask);
}

bool Variables::is_near(std::uint64_t address) const {
  return (mask_of(address & ~std::uint64_t{7}) >> 8 * (address % 8) & 1) != 0 ||
         records_.count(address) != 0;
}

bool Variables::is_in_record(std::uint64_t address) const {
  constexpr std::uint64_t largest_header = 32;
  const auto after = records_.upper_bound(address);
  return is_near(address) ||
         (after != records_.begin() && address - std::prev(after)->first < largest_header &&
          mask_of(std::prev(after)->first & ~std::uint64_t{7}) == 0);
}

bool Variables::is_guessed_record(std::uint64_t address) const {
  const auto record = records_.find(address);
  return record != records_.end() && !record->second && mask_of(address & ~std::uint64_t{7}) == 0;
}

std::vector<Cell> Variables::write(std::uint32_t writer, const std::vector<Cell>& cells) {
  std::map<std::uint64_t, Cell> before;
  const auto note = [&](const Cell& cell) {
    before.try_emplace(cell.word, Cell{no_symbol, cell.word, mask_of(cell.word),
                                       read(cell.word, nobody), false, cell.record});
  };
  for (const Cell& cell : cells) note(cell);
  for (const Cell& cell : std::exchange(written_by_[writer], cells)) {
    note(cell);
    std::vector<Write>& writes = words_.at(cell.word).writes;
    const auto is_own = [&](const Write& write) { return write.writer == writer; };
    writes.erase(std::remove_if(writes.begin(), writes.end(), is_own), writes.end());
  }
  for (const Cell& cell : cells) {
    Word& word = words_[cell.word];
    const auto is_owner = [&](const Write& write) { return write.writer == word.owner; };
    if (std::none_of(word.writes.begin(), word.writes.end(), is_owner)) word.owner = writer;
    const std::uint64_t own = word.owner == writer ? cell.written : cell.written & ~word.mask;
    word.mask |= cell.written;
    const Value others = read(cell.word, writer), value = cell.value.as_bits();
    const std::uint64_t differing =
        (others.known ^ value.known) | (others.known & (others.bits ^ value.bits));
    word.writes.push_back({writer, differing & (own | value.of_cpu), value});
  }
  std::vector<Cell> changed;
  for (const auto& [word, cell] : before) {
    if (cell.written != mask_of(word) || cell.value != read(word, nobody)) changed.push_back(cell);
  }
  return changed;
}

}  // namespace isakit::evaluation

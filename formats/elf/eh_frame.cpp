// .eh_frame is a run of records, each a 32-bit length and then a word that is 0 for a CIE, or for
// an FDE the distance back to its CIE. The address of an FDE's code comes next.
#include <algorithm>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "formats/elf/object.hpp"

namespace isakit {
namespace {

constexpr std::uint64_t length_size = 4, code_field = 8;

std::uint64_t record_size(const Section& section, std::uint64_t start) {
  return length_size + load<std::uint32_t>(section.bytes, start);
}

void copy_record(const Section& from, std::uint64_t start, Section& to) {
  const std::uint64_t size = record_size(from, start);
  auto relocation = std::partition_point(from.relocations.begin(), from.relocations.end(),
                                         [&](const Relocation& r) { return r.offset < start; });
  for (; relocation != from.relocations.end() && relocation->offset < start + size; ++relocation) {
    to.relocations.push_back(*relocation);
    to.relocations.back().offset += to.bytes.size() - start;
  }
  to.bytes += slice(from.bytes, start, size);
}

void append_fde(const Section& from, std::uint64_t start, Section& to, std::uint64_t cie) {
  const std::uint64_t pointer = to.bytes.size() + length_size;
  copy_record(from, start, to);
  store(to.bytes, pointer, static_cast<std::uint32_t>(pointer - cie));
}

Section empty_like(const Section& model) {
  Section section;
  section.name = model.name;
  section.type = model.type;
  section.flags = model.flags;
  section.alignment = 8;
  return section;
}

std::string cie_identity(const Section& record) {
  const std::uint64_t size = record_size(record, 0);
  std::string identity = record.bytes.substr(0, size);
  for (const Relocation& relocation : record.relocations) {
    if (relocation.offset < size) append(identity, relocation);
  }
  return identity;
}

}  // namespace

std::vector<Section> split_unwind_table(const Section& table, const std::vector<Symbol>& symbols) {
  std::vector<Section> records;
  for (std::uint64_t at = 0; at < table.bytes.size(); at += record_size(table, at)) {
    if (record_size(table, at) == length_size) continue;
    const auto distance = load<std::uint32_t>(table.bytes, at + length_size);
    if (distance == 0) continue;
    Section& record = records.emplace_back(empty_like(table));
    copy_record(table, at + length_size - distance, record);
    const std::uint64_t fde = record.bytes.size();
    append_fde(table, at, record, 0);
    for (const Relocation& relocation : record.relocations) {
      if (relocation.offset == fde + code_field && relocation.symbol != no_id) {
        record.owner = symbols[relocation.symbol].section;
      }
    }
    if (record.owner == no_id) throw FormatError("an unwind record in it describes no code");
  }
  return records;
}

Section join_unwind_records(const std::vector<const Section*>& records) {
  Section table = empty_like(*records.front());
  std::unordered_map<std::string, std::uint64_t> cies;
  std::uint64_t last = 0;
  for (const Section* record : records) {
    const auto [cie, is_new] = cies.try_emplace(cie_identity(*record), table.bytes.size());
    if (is_new) copy_record(*record, 0, table);
    last = table.bytes.size();
    append_fde(*record, record_size(*record, 0), table, cie->second);
  }
  // Padding between two objects' tables would read as the end, so the last record takes it in.
  table.bytes.resize(align_up(table.bytes.size(), table.alignment));
  store(table.bytes, last, static_cast<std::uint32_t>(table.bytes.size() - last - length_size));
  return table;
}

}  // namespace isakit

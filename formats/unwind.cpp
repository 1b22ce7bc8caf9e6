#include "formats/unwind.hpp"

#include <array>

#include "formats/bytes.hpp"

namespace isakit {
namespace {

void append_record(std::string& bytes, std::string body) {
  body.resize(align_up(body.size(), 4));
  append(bytes, static_cast<std::uint32_t>(body.size()));
  bytes += body;
}

}  // namespace

Section unwind_record(std::string_view cie, std::string_view steps, std::size_t size,
                      std::uint32_t relative_relocation) {
  using namespace std::string_literals;
  Section record;
  record.name = unwind_section_name;
  record.flags = Section::loaded;
  append_record(record.bytes, "\0\0\0\0\1zR\0"s + std::string(cie));

  const auto start = static_cast<std::uint32_t>(record.bytes.size());
  std::string fde;
  append(fde, std::array<std::uint32_t, 3>{start + 4, 0, static_cast<std::uint32_t>(size)});
  append_record(record.bytes, fde + '\0' + std::string(steps));
  record.relocations.push_back({start + 8, relative_relocation, no_id, 0});
  return record;
}

}  // namespace isakit

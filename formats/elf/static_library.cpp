#include "formats/elf/static_library.hpp"

#include <charconv>

#include "formats/bytes.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::string_view whole_mark = "!<arch>\n", thin_mark = "!<thin>\n";

std::uint64_t number_in(std::string_view field) {
  std::uint64_t number = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), number).ec != std::errc())
    throw FormatError("a member's header is damaged");
  return number;
}

}  // namespace

bool is_static_library(std::string_view bytes) {
  return starts_with(bytes, whole_mark) || starts_with(bytes, thin_mark);
}

std::vector<std::string> read_members(std::string_view bytes, const std::filesystem::path& path) {
  constexpr std::size_t header_size = 60, name_size = 16, size_at = 48, size_digits = 10;
  std::vector<std::string> members;
  std::string_view long_names;
  for (std::uint64_t at = whole_mark.size(); at < bytes.size();) {
    std::string_view name = trim(slice(bytes, at, name_size));
    const std::uint64_t size = number_in(slice(bytes, at + size_at, size_digits));
    const bool is_table = name == "/" || name == "//" || name == "/SYM64/";
    at += header_size;
    if (is_table || starts_with(bytes, whole_mark)) {
      if (name == "//") long_names = slice(bytes, at, size);
      if (!is_table) members.emplace_back(slice(bytes, at, size));
      at = align_up(at + slice(bytes, at, size).size(), 2);
      continue;
    }
    if (starts_with(name, "/")) {
      const std::uint64_t start = number_in(name.substr(1));
      name = slice(long_names, start, long_names.find('\n', start) - start);
    }
    name.remove_suffix(ends_with(name, "/") ? 1 : 0);
    members.push_back(read_file(path.parent_path() / std::filesystem::u8path(name)));
  }
  return members;
}

}  // namespace isakit

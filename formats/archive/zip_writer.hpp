// Writes zip files. libarchive puts a data descriptor after each member, which PyPI rejects.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace isakit {

/// The same members, in the same order, always give the same bytes.
class ZipWriter {
 public:
  /// `time` is in seconds since 1970, and is given to every member.
  explicit ZipWriter(std::int64_t time);

  void add(std::string_view name, std::string_view contents, bool executable);
  std::string finish() &&;

 private:
  std::uint32_t stamp_;
  std::string file_, directory_;
  std::uint64_t count_ = 0;
};

}  // namespace isakit

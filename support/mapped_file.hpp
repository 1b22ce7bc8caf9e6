#pragma once

#include <string>
#include <string_view>

namespace isakit {

/// A regular file's bytes. Only the pages that are read take memory, so debug information is free.
class MappedFile {
 public:
  /// Throws Error with the reason, which lacks the file's name.
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace isakit

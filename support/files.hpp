// Whole-file input and output. Failures throw Error with the path and the system's reason.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace isakit {

std::string read_file(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::string_view contents);

/// Writes beside `path` and renames, so that a failure leaves the old file or none. A device such
/// as /dev/null is written in place.
void replace_file(const std::filesystem::path& path, std::string_view contents,
                  bool executable = false);

/// A new private folder, removed with its contents on destruction.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(std::string_view prefix);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace isakit

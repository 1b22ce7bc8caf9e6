#include "support/cache.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {

namespace fs = std::filesystem;

fs::path cache_folder() {
  for (const auto& [variable, below] : {std::pair("ISAKIT_CACHE_DIR", "."),
                                        {"XDG_CACHE_HOME", "isakit"},
                                        {"LOCALAPPDATA", "isakit"},
                                        {"HOME", ".cache/isakit"}}) {
    if (const fs::path value = path_in_variable(variable); !value.empty()) return value / below;
  }
  return {};
}

// An entry holds its whole key and a digest of its value, so a damaged one is made again.
std::string cached(const fs::path& folder, const std::string& key,
                   const std::function<std::string()>& make) {
  if (folder.empty()) return make();
  const std::string heading = "isakit " ISAKIT_VERSION "\n" + key + '\0';
  const fs::path file = folder / hex_digest(heading);
  const std::size_t digest_size = hex_digest("").size();
  std::error_code ignored;
  try {
    const std::string entry = fs::exists(file, ignored) ? read_file(file) : "";
    if (starts_with(entry, heading) && entry.size() >= heading.size() + digest_size) {
      std::string value = entry.substr(heading.size() + digest_size);
      if (entry.substr(heading.size(), digest_size) == hex_digest(value)) return value;
    }
  } catch (const Error&) {
    return make();
  }
  std::string value = make();
  try {
    fs::create_directories(folder, ignored);
    replace_file(file, heading + hex_digest(value) + value);
  } catch (const Error&) {
    return value;
  }
  return value;
}

}  // namespace isakit

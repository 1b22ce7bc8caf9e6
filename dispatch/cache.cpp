#include "dispatch/cache.hpp"

#include "dispatch/diagnostics.hpp"
#include "dispatch/process.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

fs::path default_folder() {
  for (const auto& [variable, below] : {std::pair("ISAKIT_CACHE_DIR", "."),
                                        {"XDG_CACHE_HOME", "isakit"},
                                        {"LOCALAPPDATA", "isakit"},
                                        {"HOME", ".cache/isakit"}}) {
    if (const fs::path value = path_in_variable(variable); !value.empty()) return value / below;
  }
  return {};
}

}  // namespace

Cache::Cache(const fs::path& work_dir)
    : folder_(work_dir.empty() ? default_folder() : work_dir),
      is_shared_by_a_build_(!work_dir.empty()) {}

// An entry holds its whole key and a digest of its value, so a damaged one is made again.
std::string Cache::get(const std::string& key, const std::function<std::string()>& make) const {
  if (folder_.empty()) return make();
  const std::string heading = "isakit " ISAKIT_VERSION "\n" + key + '\0';
  const fs::path file = folder_ / hex_digest(heading);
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
    fs::create_directories(folder_, ignored);
    replace_file(file, heading + hex_digest(value) + value);
  } catch (const Error&) {
    return value;
  }
  return value;
}

void Cache::note_once(const std::string& text) {
  if (contains(noted_, text)) return;
  noted_ += text;
  if (is_shared_by_a_build_) {
    std::error_code failure;
    fs::create_directories(folder_, failure);
    // Of several compiles that race here, exactly one creates the folder.
    if (!fs::create_directory(folder_ / ("noted-" + hex_digest(text)), failure) && !failure) return;
  }
  say("isacc: note: " + text + "\n");
}

}  // namespace isakit

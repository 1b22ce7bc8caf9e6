#include "dispatch/compilers/cache.hpp"

#include "support/cache.hpp"
#include "support/hash.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {

namespace fs = std::filesystem;

Cache::Cache(const fs::path& work_dir)
    : folder_(work_dir.empty() ? cache_folder() : work_dir),
      is_shared_by_a_build_(!work_dir.empty()) {}

std::string Cache::get(const std::string& key, const std::function<std::string()>& make) const {
  return cached(folder_, key, make);
}

void Cache::note_once(const std::string& text, const std::string& kind, std::string topic) {
  if (topic.empty()) topic = text;
  if (contains(noted_, topic)) return;
  noted_ += topic;
  if (is_shared_by_a_build_) {
    std::error_code failure;
    fs::create_directories(folder_, failure);
    // Of several compiles that race here, exactly one creates the folder.
    if (!fs::create_directory(folder_ / ("noted-" + hex_digest(topic)), failure) && !failure)
      return;
  }
  say("isacc: " + kind + ": " + text + "\n");
}

}  // namespace isakit

// What isacc remembers between runs: facts about compilers, and the compiled loader. It is safe to
// delete, and where it cannot be written isacc only takes longer.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace isakit {

class Cache {
 public:
  /// In `work_dir`, or if that is empty in $ISAKIT_CACHE_DIR or the user's cache folder.
  explicit Cache(const std::filesystem::path& work_dir);

  /// What `make` gave for this key, now or earlier.
  std::string get(const std::string& key, const std::function<std::string()>& make) const;

  /// Prints a note, unless an isacc with the same work folder already has given it, or one on that
  /// topic.
  void note_once(const std::string& text, const std::string& kind = "note", std::string topic = {});

 private:
  std::filesystem::path folder_;
  bool is_shared_by_a_build_;
  std::string noted_;
};

}  // namespace isakit

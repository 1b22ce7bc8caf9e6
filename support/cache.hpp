// What the tools remember between runs. It is safe to delete, and where it cannot be written they
// only take longer.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace isakit {

/// $ISAKIT_CACHE_DIR, or isakit's part of the user's cache folder. Empty if there is neither.
std::filesystem::path cache_folder();

/// What `make` gave for this key, now or earlier.
std::string cached(const std::filesystem::path& folder, const std::string& key,
                   const std::function<std::string()>& make);

}  // namespace isakit

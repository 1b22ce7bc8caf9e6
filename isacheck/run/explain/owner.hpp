// The package that installed a file.
#pragma once

#include <optional>
#include <string>

namespace isakit::run {

struct Owner {
  std::string kind;  ///< "python", "conda" or "debian"
  std::string name, version;
};

std::optional<Owner> owner_of(const std::string& path);

}  // namespace isakit::run

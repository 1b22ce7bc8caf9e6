// The code that isapack puts into its outputs, built for the architecture that isapack runs on.
#pragma once

#include <string_view>

extern "C" const char isapack_launcher[], isapack_launcher_end[];
extern "C" const char isapack_proxy[], isapack_proxy_end[];

namespace isakit {

inline std::string_view launcher_image() {
  return {isapack_launcher, static_cast<std::size_t>(isapack_launcher_end - isapack_launcher)};
}

inline std::string_view proxy_runtime_image() {
  return {isapack_proxy, static_cast<std::size_t>(isapack_proxy_end - isapack_proxy)};
}

}  // namespace isakit

// The dynamic symbols of a wheel's programs and libraries. Damage throws FormatError.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/isakit/proxy.hpp"

namespace isakit {

/// What a proxy for these builds of a library exports: modules' entries first, each symbol once.
std::vector<ProxySymbol> exports_of(const std::vector<std::string_view>& builds);

/// A variable that `library` defines and `user` shares, if there is one.
std::optional<std::string> shared_variable(std::string_view user, std::string_view library);

}  // namespace isakit

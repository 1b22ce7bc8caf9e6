#pragma once

#include <string>

namespace isakit {

/// The levels and features of each architecture, as a table for people.
std::string feature_list();

}  // namespace isakit

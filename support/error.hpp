#pragma once

#include <stdexcept>

namespace isakit {

/// A failure that the user can act on. The text says what happened, to which thing, and what to do;
/// a tool's main() puts the tool's name before it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace isakit

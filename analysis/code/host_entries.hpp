// The functions that Python, Node.js or a JVM calls in a module, found by the names and the tables
// that their interfaces prescribe.
#pragma once

#include "analysis/code/image.hpp"

namespace isakit {

/// Whether Python calls a function of this name to import a module.
bool is_python_entry(std::string_view name);

/// Whether any of these hosts does.
bool is_host_entry(std::string_view name);

/// Whether a function of a host is given callbacks, which scripts can then call.
bool takes_callbacks(std::string_view name);

/// Whether only code that handles a call from a host has a use for this function of the host's.
bool serves_callbacks(std::string_view name);

/// Adds what a host calls on loading as initialisers, and what it is given as methods. The image's
/// tables must be sorted.
void add_host_entries(Image& image);

}  // namespace isakit

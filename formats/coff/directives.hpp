// The options that an object gives to Microsoft's linkers, as text in its .drectve sections.
#pragma once

#include "formats/object.hpp"

namespace isakit {

/// The object's own symbols that those options may name, which must keep their names.
std::vector<std::string> names_in_directives(const Object& object);

/// Adds "/NAME:VALUE".
void add_directive(Object& object, std::string_view name, const std::string& value);

/// Moves all the options into the first such section, each once, and leaves the others empty.
void join_directives_once(Object& object);

}  // namespace isakit

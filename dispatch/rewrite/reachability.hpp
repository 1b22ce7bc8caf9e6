// Which sections of one object are needed by others.
#pragma once

#include "formats/object.hpp"
#include "support/words.hpp"

namespace isakit {

/// A global that the linker will not merge with other objects' copies.
bool is_only_definition(const Object& object, const Symbol& symbol);

std::vector<SectionId> initialiser_lists(const Object& object);

/// By section, whether those in `roots` need it. The global names in `elsewhere` lead to none.
std::vector<bool> reached_from(const Object& object, std::vector<SectionId> roots,
                               const NameSet& elsewhere);

}  // namespace isakit

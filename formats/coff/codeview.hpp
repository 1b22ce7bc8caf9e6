// CodeView, the debug information from which a linker makes a PDB. The layouts are those of
// Microsoft's cvinfo.h, for the records that LLVM writes.
#pragma once

#include "formats/object.hpp"

namespace isakit {

bool is_codeview(const Section& section);

/// A section starts with a version. The model leaves it out, so that sections can be joined.
void remove_codeview_signature(Section& section);
void add_codeview_signature(Section& section);

/// An object has one table of types and one of files, which its records count in. This gives the
/// first object the tables of all, and renumbers the records. Throws FormatError for a record
/// that is not known, since it may hold such a number.
void unify_codeview(const std::vector<Object*>& objects);

}  // namespace isakit

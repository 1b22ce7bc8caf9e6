// Merges the objects that one source gave for each ISA. The rule is: code is per variant, data is
// shared, and every code address that escapes is a stub. docs/architecture.md has the details.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/isakit/manifest.hpp"
#include "formats/object.hpp"
#include "support/words.hpp"

namespace isakit {

/// Under a plan, what one ISA's variant must have.
struct NeededCopies {
  NameSet functions;  ///< that gain there, or mean something else; with all that leads to them
  std::optional<std::size_t> others_from;  ///< the ISA whose copies will do for the rest, if any
};

/// What the objects do not show.
struct SourceFacts {
  bool interposable = false;   ///< built for a shared library, whose exports can be overridden
  bool calls_by_name = false;  ///< the compiler assumed nothing of any function that it calls
  bool has_prefixes = false;   ///< the bytes before a function say what its type is
  /// For each ISA, the one whose object serves it. Empty if each has its own.
  std::vector<std::size_t> served_by;
  std::vector<NeededCopies> needed_copies;  ///< by ISA; empty without a plan
  const ManifestSet* listed_set = nullptr;  ///< if the set has more ISAs for this source alone
  NameSet stand_ins;       ///< functions for which add_stand_ins() will give a copy
  NameSet redirected;      ///< by the link that follows
  NameSet instantiated;    ///< inline functions and their like that other files may rely on
  NameSet dependent;       ///< those that mean something different at different ISAs
  NameSet of_this_source;  ///< those of them that hold no such name of a header's
  /// What passes a vector wider than the baseline's by value, or leads to a callback or a virtual
  /// function that does. The value is the name of that, or empty.
  std::map<std::string, std::string, std::less<>> wide;
};

/// `variants` has an object for each of the set's ISAs; it is empty where the source is not
/// compiled. The result still needs the loader. Throws Error for what cannot be made right.
Object rewrite(const ManifestSet& set, std::vector<Object> variants, const SourceFacts& facts);

/// Makes the object of a set's link-time optimisation look like a compiler's. `offered` are the
/// global names that other objects may rely on.
void undo_partial_link(Object& object, const NameSet& offered);

/// The functions of `flagged`, an object built with the source's own flags, that some variant
/// lacks. None if a copy of them would have its own copy of variables that the variants use too.
NameSet find_stand_ins(const Object& flagged, const std::vector<const Object*>& variants);

/// Adds those functions as code of `own_set`, for the calls that would reach no code.
void add_stand_ins(Object& whole, const Object& flagged, const NameSet& names,
                   const ManifestSet& own_set);

/// Lets the set's other objects find the inline functions and vtables whose addresses this one
/// takes.
void add_address_aliases(Object& object, const ManifestSet& set);

/// The names that the object defines weakly, or does without if nothing defines them.
NameSet weak_names(const Object& object);

/// Makes the link fail if one of these is defined by a set for only some ISAs. A linker cannot
/// choose by the CPU, so the others would see it too.
void mark_weak_names(Object& object, const NameSet& names);

/// Makes the link fail if another object gives one of these variables another size or value. Two
/// sources that each use it at different ISAs see no difference by themselves.
void mark_shared_variables(Object& object, const NameSet& dependent);

/// The other side of mark_weak_names: the names that the baseline lacks.
void mark_partial_names(Object& object, const NameSet& names);

/// The name of one of a set's own symbols in the loader, such as "choice".
std::string loader_symbol(const ManifestSet& set, std::string_view role);

/// Adds the loaded sections of `part` to `whole`, as a group that the linker keeps once. With no
/// name for a group they stay as they are.
void add_loader_part(Object& whole, const Object& part, const std::string& group);

}  // namespace isakit

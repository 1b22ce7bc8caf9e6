// What the rewriter must know that the objects do not show.
#pragma once

#include "dispatch/checks/survey.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

/// Whether some variant has a symbol of which every file that uses it has a copy.
bool has_merged_symbols(const Variants& variants);

/// What decides how a symbol is treated of which every file has a copy. Names are as for NameIndex.
struct DeclaredNames {
  NameSet of_headers, of_source;  ///< the ISA-dependent ones
  NameSet templates;              ///< that the source itself defines
};

DeclaredNames declared_names(const Job& job, const Variants& variants, const Survey& survey);

/// Adds the objects' symbols of that kind to the lists of `facts` that they belong in.
void name_merged_symbols(const std::vector<Object>& objects, const DeclaredNames& declared,
                         bool are_all_dependent, SourceFacts& facts);

/// Runs one more compiler pass, if the survey gives cause. Throws Error if its dump cannot be read.
SourceFacts inspect_source(const Job& job, const Variants& variants, const Survey& survey,
                           const DeclaredNames& declared);

}  // namespace isakit

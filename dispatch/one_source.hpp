// Compiles one source as its role asks: once, or for every ISA.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// Returns the compiler's status. Throws Error, with the source's name, for what is refused.
int compile_source(Job job, const Command& command, Role role);

/// The options for the lowest ISA that the source is compiled for.
Words options_for_lowest(const Options& options, const Compiler& compiler,
                         const std::vector<Words>& inherited, const Argument& source);

/// The text of a source that can be read only once. It keeps the source's name in diagnostics and
/// in __FILE__.
std::string read_stream(const std::string& source);

/// Adds the files of --depend to the dependency file that the compiler has written.
void extend_dependencies(const Options& options, const DependencyRequest& request);

}  // namespace isakit

// CMake's Ninja generator hands the compiler a preprocessed copy of each Fortran source.
#pragma once

#include "support/words.hpp"

namespace isakit {

/// Puts the source back in place of its copy, so that globs match its name and each variant has its
/// own macros. Only the CMake functions' commands are changed: others lack the definitions.
Words with_fortran_source(Words arguments);

}  // namespace isakit

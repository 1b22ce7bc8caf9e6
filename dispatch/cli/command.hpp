// A command line, taken apart. parse_command() reads GCC's and Clang's.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/words.hpp"

namespace isakit {

/// An option with its value, or an input file.
struct Argument {
  enum Kind : std::uint8_t { option, source, header, other_input };
  Kind kind = option;
  Words words;
  std::string language;  ///< what -x said of an input; empty to go by its name

  const std::string& text() const { return words.front(); }
};

struct DependencyRequest {
  bool is_wanted = false;
  bool omits_system_headers = false;  ///< -MMD
  bool has_phony_targets = false;     ///< -MP
  std::string file;                   ///< empty for the default
  Words targets;                      ///< as Make reads them; empty for the default
  std::string shown_after;            ///< if the paths are to be printed, what goes before each
  Words words;                        ///< all of the above, as it was given
};

struct Command {
  enum Mode : std::uint8_t {
    query,    ///< --version and the like
    text,     ///< -E, -S and the like: no object comes of it
    compile,  ///< -c
    link,
  };
  Mode mode = link;
  bool has_compile_flag = false;
  std::vector<Argument> arguments;  ///< without -c, -o, -x and the options in `dependencies`
  std::string output;
  std::string object_folder,
      object_extension = ".o";  ///< for the objects that `output` does not name
  bool precompiles = false;     ///< a header, on the way to an object
  DependencyRequest dependencies;

  /// The options alone, one entry for each.
  std::vector<Words> options() const;
};

/// Whether -c makes a file from it: a source, a header or assembly, but no object or library.
bool gives_an_output(const Argument& argument);

/// As -x names it. A C++ driver takes a source that this calls "c" for C++.
std::string language_of(const Argument& source);

bool is_fortran(const Argument& source);

/// Whether it is a source that isacc does not dispatch, other than assembly.
bool is_in_another_language(const Argument& argument);

Command parse_command(const Words& words);

/// The arguments as words again, with -x where an input needs it.
Words to_words(const std::vector<Argument>& arguments);

}  // namespace isakit

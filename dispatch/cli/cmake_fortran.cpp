#include "dispatch/cli/cmake_fortran.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// The copy starts with a line marker: # 1 "path"
std::string origin_of(const std::string& copy) {
  const std::string text = read_file(std::filesystem::u8path(copy));
  const Words marker = split_response(text.substr(0, text.find('\n')));
  if (marker.size() < 3 || marker[0] != "#") {
    throw Error(quoted(copy) +
                " has no line marker, so its source is unknown. Remove -P from the "
                "Fortran flags.");
  }
  return marker[2];
}

}  // namespace

Words with_fortran_source(Words arguments) {
  const auto find = [&](const std::string& glob) {
    return std::find_if(arguments.begin(), arguments.end(),
                        [&](const std::string& word) { return matches_glob(glob, word); });
  };
  const auto switch_off = find("-fpreprocessed"), compile = find("-c");
  if (find("-DISAKIT_CMAKE_FORTRAN=*") == arguments.end() || switch_off == arguments.end() ||
      compile == arguments.end() || compile + 1 == arguments.end() || !contains(compile[1], "-pp."))
    return arguments;
  *switch_off = "-cpp";
  compile[1] = origin_of(compile[1]);
  return arguments;
}

}  // namespace isakit

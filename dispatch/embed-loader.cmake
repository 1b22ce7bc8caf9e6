# Writes `output`, a C++ file that holds the loader's sources as text, and sets `digest_variable`.
function(isakit_embed_loader output digest_variable)
  set(folder "${PROJECT_SOURCE_DIR}")
  file(GLOB_RECURSE files RELATIVE "${folder}" CONFIGURE_DEPENDS
       "${folder}/loader/*" "${folder}/isa/include/*")
  list(FILTER files INCLUDE REGEX "\\.([chS]|inc)$")
  list(FILTER files EXCLUDE REGEX "^loader/include/")
  set(rows "")
  foreach(file IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${file}")
    file(READ "${folder}/${file}" text)
    string(APPEND rows "{\"${file}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "dispatch/loader_build.hpp"
const std::vector<isakit::LoaderFile>& isakit::loader_files() {
  static const std::vector<LoaderFile> files = {@rows@};
  return files;
}
]])
  string(SHA1 digest "${rows}")
  string(SUBSTRING ${digest} 0 12 digest)
  set(${digest_variable} ${digest} PARENT_SCOPE)
endfunction()

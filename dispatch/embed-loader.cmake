# Writes `output`, a C++ file that holds the loader's sources as text, and sets `digest_variable`.
function(isakit_embed_loader output digest_variable)
  set(folder "${PROJECT_SOURCE_DIR}/loader")
  file(GLOB files RELATIVE "${folder}" CONFIGURE_DEPENDS
       "${folder}/runtime/*" "${folder}/include/isakit/detail/*")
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
  set(${digest_variable} ${digest} PARENT_SCOPE)
endfunction()

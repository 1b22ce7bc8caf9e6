# Lets isacheck and isapack carry their libraries, for the wheel and the .tar.gz. The copies are
# the install component "bundled", which an ordinary install leaves out.
option(ISAKIT_STATIC_LIBARCHIVE "Link libarchive statically where that is possible" ON)

# The shared libarchive loads libxml2 and 30 MB of ICU, for a format that isacheck does not read.
function(link_libarchive_statically)
  find_library(ISAKIT_ARCHIVE_STATIC_LIBRARY libarchive.a)
  get_target_property(shared LibArchive::LibArchive IMPORTED_LOCATION)
  cmake_path(GET shared PARENT_PATH folder)
  if(NOT ISAKIT_ARCHIVE_STATIC_LIBRARY STREQUAL "${folder}/libarchive.a" OR NOT CMAKE_OBJDUMP)
    return()
  endif()
  # Debian's libarchive-dev does not depend on its filters' packages, so name them by file.
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${shared}" OUTPUT_VARIABLE headers ERROR_QUIET)
  string(REGEX MATCHALL "NEEDED +[^\n]+" needed "${headers}")
  list(TRANSFORM needed REPLACE "NEEDED +" "-l:")
  list(FILTER needed EXCLUDE REGEX "^-l:(libc\\.|ld-|libxml2\\.)")

  include(CheckSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${LibArchive_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES "${ISAKIT_ARCHIVE_STATIC_LIBRARY}" ${needed})
  check_source_compiles(C [[
    #include <archive.h>
    int main(void) {
      struct archive* reader = archive_read_new();
      return archive_read_support_filter_all(reader) + archive_read_support_format_zip(reader);
    }]] ISAKIT_STATIC_LIBARCHIVE_LINKS)
  if(ISAKIT_STATIC_LIBARCHIVE_LINKS)
    set_target_properties(LibArchive::LibArchive PROPERTIES
      IMPORTED_LOCATION "${ISAKIT_ARCHIVE_STATIC_LIBRARY}" INTERFACE_LINK_LIBRARIES "${needed}")
  endif()
endfunction()

if(ISAKIT_STATIC_LIBARCHIVE)
  link_libarchive_statically()
endif()

set(bundle_folder "${CMAKE_INSTALL_LIBDIR}/isakit")
cmake_path(RELATIVE_PATH bundle_folder BASE_DIRECTORY "${CMAKE_INSTALL_BINDIR}"
           OUTPUT_VARIABLE from_tools)
if(NOT IS_ABSOLUTE "${bundle_folder}" AND from_tools)
  foreach(tool isacheck isapack)
    set_property(TARGET ${tool} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${from_tools}")
    set_target_properties(${tool} PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
    # Unlike DT_RUNPATH, DT_RPATH also serves the libraries' own needs.
    target_link_options(${tool} PRIVATE LINKER:--as-needed,--disable-new-dtags)
  endforeach()
  install(CODE "
    set(programs [[$<TARGET_FILE:isacheck>]] [[$<TARGET_FILE:isapack>]])
    set(static_parts [[${ISAKIT_ARCHIVE_STATIC_LIBRARY}]] [[${ISAKIT_XXHASH_INCLUDE_DIR}/xxhash.h]]
                     [[${CLI11_DIR}]] [[${nlohmann_json_DIR}]])
    set(destination \"\${CMAKE_INSTALL_PREFIX}/${bundle_folder}\")
    include([[${CMAKE_CURRENT_LIST_DIR}/copy-libraries.cmake]])"
    COMPONENT bundled EXCLUDE_FROM_ALL)
endif()

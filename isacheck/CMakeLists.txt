set(missing "")
macro(find_tool_library package debian_package)
  find_package(${package} QUIET GLOBAL)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${debian_package})
  endif()
endmacro()
find_tool_library(CLI11 libcli11-dev)
find_tool_library(fmt libfmt-dev)
find_tool_library(LibArchive libarchive-dev)
find_tool_library(nlohmann_json nlohmann-json3-dev)
find_tool_library(zydis libzydis-dev)
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR
    "isacheck needs libraries that were not found. On Debian or Ubuntu: apt-get install ${missing}"
    "\nTo build isacc alone, which needs none, configure with -DISAKIT_BUILD_TOOLS=OFF.")
endif()

add_subdirectory(code)
add_subdirectory(cpu)

add_executable(isacheck main.cpp command_line.cpp)
add_executable(isakit::isacheck ALIAS isacheck)
target_link_libraries(isacheck PRIVATE isacheck_cpu CLI11::CLI11)

if(ISAKIT_INSTALL)
  install(TARGETS isacheck EXPORT isakit-targets)
endif()

find_package(Catch2 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter GLOBAL)

set(ISAKIT_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Optional test data; the tests that need it skip where it is absent")

add_library(isakit_test_main STATIC main.cpp)
target_link_libraries(isakit_test_main PUBLIC Catch2::Catch2 isakit_settings)
target_compile_definitions(isakit_test_main PUBLIC ISAKIT_CATCH_MAJOR=${Catch2_VERSION_MAJOR})

# The Catch2 programs. Their tests have the label `unit`.
add_custom_target(unit_tests)

# isakit_unit_test(<name> SOURCES <src>... LIBRARIES <lib>...): one Catch2 program, one CTest test.
function(isakit_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE isakit_test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS unit)
  add_dependencies(unit_tests ${name}_test)
endfunction()

# isakit_skipped_test(<name> <reason>): stands for tests that this configuration leaves out.
function(isakit_skipped_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "cases: 1 skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

# isakit_system_test(<file>...): pytest files that drive the built tools, one CTest test each.
function(isakit_system_test)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  foreach(file IN LISTS ARGN)
    string(REGEX REPLACE "^test_|\\.py$" "" stem "${file}")
    add_test(NAME ${folder}.${stem}
      COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider
              "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    set_tests_properties(${folder}.${stem} PROPERTIES
      ENVIRONMENT "ISAKIT_BUILD_DIR=${PROJECT_BINARY_DIR};ISAKIT_SHARED_DIR=${ISAKIT_SHARED_DIR}"
      SKIP_RETURN_CODE 77 TIMEOUT 1200)
  endforeach()
endfunction()

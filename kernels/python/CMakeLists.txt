# pip needs the module. The tests build it too, where they can.
if(SKBUILD)
  set(needed REQUIRED)
endif()
find_package(Python 3.10 ${needed} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET ${needed})
endif()
if(NOT nanobind_FOUND)
  message(STATUS "nanobind was not found, so the kernels' Python module will not be tested")
  return()
endif()

nanobind_add_module(isakit_kernels_module NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
                    c_interface.cpp call.cpp module.cpp)
target_link_libraries(isakit_kernels_module PRIVATE isakit::kernels isakit_settings)
set_target_properties(isakit_kernels_module PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY isakit_kernels)
configure_file(isakit_kernels/__init__.py isakit_kernels/__init__.py COPYONLY)
if(SKBUILD)
  install(TARGETS isakit_kernels_module DESTINATION isakit_kernels COMPONENT python)
endif()

isakit_system_test(test_cpack.py test_wheels.py)
isakit_skipped_test(packages.windows_wheels "no wheel was built for Windows: ci/msvc does that")
isakit_skipped_test(packages.from_source "wheels were not built from source: ci/test-wheels does that")

# Never built. It tells clang-tidy how the example's sources are compiled.
find_package(Python3 QUIET COMPONENTS Interpreter Development.Module)
if(TARGET Python3::Module)
  set(example "${PROJECT_SOURCE_DIR}/examples/python-scikit-build")
  add_library(python_example OBJECT EXCLUDE_FROM_ALL "${example}/hamming.cpp" "${example}/module.cpp")
  target_compile_definitions(python_example PRIVATE ISAKIT_ISA="x86-64")
  target_link_libraries(python_example PRIVATE Python3::Module)
endif()

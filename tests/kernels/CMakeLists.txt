add_executable(kernels_test arguments_test.cpp harness.cpp huge_test.cpp jit_test.cpp memory.cpp
               reference_test.cpp threads_test.cpp)
target_link_libraries(kernels_test PRIVATE isakit_test_main isakit::kernels)
target_compile_options(kernels_test PRIVATE -O1) # compiling takes longer than running
add_dependencies(unit_tests kernels_test)
if(ISAKIT_FUZZ)
  # No fuzzer reaches the kernels, and its counters would slow their loops.
  target_compile_options(isakit_kernels PRIVATE -fno-sanitize=fuzzer-no-link)
  target_compile_options(kernels_test PRIVATE -fno-sanitize=fuzzer-no-link)
  # Highway's emulated vectors take eight times as long to compile under the sanitizers as scalars.
  target_compile_definitions(isakit_kernels PRIVATE HWY_BROKEN_EMU128=1)
endif()

isakit_add_test(NAME kernels TARGET isakit_kernels COMMAND kernels_test [harness],[jit],[arguments]
                PROPERTIES LABELS unit)
if(TEST kernels.emulated)
  set_tests_properties(kernels.emulated PROPERTIES ENVIRONMENT KERNELS_CASES=20 LABELS emulated)
else()
  isakit_skipped_test(kernels.emulated "the kernels were not run on an old CPU: qemu was not found")
endif()
add_test(NAME kernels.threads COMMAND kernels_test [threads])
add_test(NAME kernels.huge COMMAND kernels_test [huge])
set_tests_properties(kernels.threads kernels.huge PROPERTIES LABELS unit)

if(CMAKE_CROSSCOMPILING)
  isakit_skipped_test(kernels.python "the kernels' packages were not tested: this is a cross build")
else()
  set(Python_EXECUTABLE "${Python3_EXECUTABLE}")
  add_subdirectory("${PROJECT_SOURCE_DIR}/kernels/python" "${PROJECT_BINARY_DIR}/kernels/python")
  isakit_system_test(test_aarch64.py test_packages.py test_python.py test_pytorch.py)
endif()

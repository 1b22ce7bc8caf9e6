add_executable(kernels_test arguments_test.cpp harness.cpp huge_test.cpp jit_test.cpp memory.cpp
               reference_test.cpp threads_test.cpp)
target_link_libraries(kernels_test PRIVATE isakit_test_main isakit::kernels)
target_compile_options(kernels_test PRIVATE -O1) # compiling takes longer than running
isakit_add_test(NAME kernels TARGET isakit_kernels COMMAND kernels_test [harness],[jit],[arguments])
if(TEST kernels.emulated)
  set_tests_properties(kernels.emulated PROPERTIES ENVIRONMENT KERNELS_CASES=20)
endif()
add_test(NAME kernels.threads COMMAND kernels_test [threads])
add_test(NAME kernels.huge COMMAND kernels_test [huge])

if(NOT CMAKE_CROSSCOMPILING)
  set(Python_EXECUTABLE "${Python3_EXECUTABLE}")
  add_subdirectory("${PROJECT_SOURCE_DIR}/kernels/python" "${PROJECT_BINARY_DIR}/kernels/python")
  isakit_system_test(test_aarch64.py test_packages.py test_python.py)
  # PyTorch is too large for CI.
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import torch" RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0)
    isakit_system_test(test_pytorch.py)
  endif()
endif()

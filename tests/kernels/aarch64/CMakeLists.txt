# The harness alone, for test_aarch64.py to cross-compile.
cmake_minimum_required(VERSION 3.25)
project(kernels_on_aarch64 C CXX)

add_subdirectory(../../../kernels kernels)
add_subdirectory(../../common common)
add_executable(harness ../harness.cpp ../memory.cpp ../reference_test.cpp)
target_link_libraries(harness PRIVATE isakit_test_main isakit::kernels -static)

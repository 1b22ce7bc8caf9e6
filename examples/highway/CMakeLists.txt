# One portable SIMD source, with Highway's static target: no foreach_target.h, no HWY_EXPORT.
#
#   cmake -S . -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(highway CXX)
find_package(isakit REQUIRED)
# The static target needs only Highway's headers.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

add_executable(peak main.cpp peak.cpp)
target_include_directories(peak SYSTEM PRIVATE "${HIGHWAY_INCLUDE_DIR}")
target_compile_features(peak PRIVATE cxx_std_17)
isakit_dispatch(peak SOURCES peak.cpp)

enable_testing()
isakit_add_test(NAME peak TARGET peak COMMAND peak)

# Hand-written intrinsics, one file for each ISA.
#
#   cmake -S . -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(intrinsics C)
find_package(isakit REQUIRED)

add_library(bytes count.c)
isakit_dispatch(bytes ISAS x86-64 avx2 avx512)
isakit_variant(bytes FROM avx2 SOURCES count_avx2.c DEFINITIONS HAS_AVX2)
isakit_variant(bytes FROM avx512 SOURCES count_avx512.c DEFINITIONS HAS_AVX512)

add_executable(count main.c)
target_link_libraries(count PRIVATE bytes)

enable_testing()
isakit_add_test(NAME count TARGET bytes COMMAND count)

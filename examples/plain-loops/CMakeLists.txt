# Plain loops, with nothing in the source about ISAs.
#
#   cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(plain_loops CXX)
find_package(isakit REQUIRED)

add_executable(blur main.cpp blur.cpp)
isakit_dispatch(blur SOURCES blur.cpp)

enable_testing()
isakit_add_test(NAME blur TARGET blur COMMAND blur)

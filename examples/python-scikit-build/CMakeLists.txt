cmake_minimum_required(VERSION 3.25)
project(hamming LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(isakit REQUIRED)

python_add_library(hamming MODULE WITH_SOABI module.cpp hamming.cpp)
isakit_dispatch(hamming SOURCES hamming.cpp)

install(TARGETS hamming DESTINATION .)

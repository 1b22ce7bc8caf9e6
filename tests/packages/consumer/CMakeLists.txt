cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

find_package(isakit REQUIRED)
add_executable(consumer main.c)
isakit_dispatch(consumer)

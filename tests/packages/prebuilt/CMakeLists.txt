# Stands in for isakit's project when pip builds the wheel, so that nothing is compiled again.
cmake_minimum_required(VERSION 3.25)
project(prebuilt LANGUAGES NONE)
install(SCRIPT "${BUILT}/cmake_install.cmake" ALL_COMPONENTS)

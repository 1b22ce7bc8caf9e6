find_package(Threads REQUIRED)

add_library(isacheck_input STATIC
  archive.cpp
  binary.cpp
  inventory.cpp
  libraries.cpp
  mapped_file.cpp
  packing.cpp
  workers.cpp
)
target_link_libraries(isacheck_input PUBLIC isacheck_analysis isakit_packed LibArchive::LibArchive Threads::Threads)

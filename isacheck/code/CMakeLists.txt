add_library(isacheck_code STATIC
  aarch64.cpp
  discovery.cpp
  elf_image.cpp
  function_tables.cpp
  image.cpp
  instruction.cpp
  object_image.cpp
  pe_image.cpp
  walk.cpp
  x86.cpp
  x86_features.cpp
)
target_link_libraries(isacheck_code PUBLIC isakit_formats fmt::fmt Zydis::Zydis)

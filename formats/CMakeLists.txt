add_library(isakit_formats STATIC
  elf_file.cpp
  manifest.cpp
  pe_file.cpp
)
target_link_libraries(isakit_formats PUBLIC isakit_isa)

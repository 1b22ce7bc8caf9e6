add_library(isakit_formats STATIC
  eh_frame.cpp
  elf_file.cpp
  elf_object_reader.cpp
  elf_object_writer.cpp
  manifest.cpp
  pe_file.cpp
  object.cpp
)
target_link_libraries(isakit_formats PUBLIC isakit_isa)

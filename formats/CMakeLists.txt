add_library(isakit_formats STATIC
  coff_arrange.cpp
  coff_normalise.cpp
  coff_object_reader.cpp
  coff_object_writer.cpp
  eh_frame.cpp
  elf_file.cpp
  elf_object_reader.cpp
  elf_object_writer.cpp
  manifest.cpp
  pe_file.cpp
  object.cpp
)
target_link_libraries(isakit_formats PUBLIC isakit_isa)

add_library(isakit_formats STATIC
  coff/arrange.cpp
  coff/normalise.cpp
  coff/object_reader.cpp
  coff/object_writer.cpp
  coff/pe_file.cpp
  elf/eh_frame.cpp
  elf/file.cpp
  elf/object_reader.cpp
  elf/object_writer.cpp
  isakit/manifest.cpp
  object.cpp
  section_kinds.cpp
  unwind.cpp
)
target_link_libraries(isakit_formats PUBLIC isakit_isa)

add_library(isakit_formats STATIC
  coff/arrange.cpp
  coff/codeview.cpp
  coff/directives.cpp
  coff/msvc.cpp
  coff/msvc_arrange.cpp
  coff/msvc_initialisers.cpp
  coff/normalise.cpp
  coff/object_reader.cpp
  coff/object_writer.cpp
  coff/pe_file.cpp
  elf/eh_frame.cpp
  elf/file.cpp
  elf/object_reader.cpp
  elf/object_writer.cpp
  elf/static_library.cpp
  isakit/manifest.cpp
  isakit/plan.cpp
  isakit/uses.cpp
  object.cpp
  section_kinds.cpp
  symbol_kinds.cpp
  unwind.cpp
)
target_link_libraries(isakit_formats PUBLIC isakit_isa)

# These need libraries, and isacc needs none of them.
if(ISAKIT_BUILD_TOOLS)
  add_library(isakit_archive STATIC archive/reader.cpp archive/zip_writer.cpp)
  target_link_libraries(isakit_archive PUBLIC isakit_support
    PRIVATE LibArchive::LibArchive ZLIB::ZLIB)

  add_library(isakit_pack_headers INTERFACE)
  target_include_directories(isakit_pack_headers SYSTEM INTERFACE
    "${ISAKIT_ZSTD_INCLUDE_DIR}" "${ISAKIT_XXHASH_INCLUDE_DIR}")
  file(GLOB architectures CONFIGURE_DEPENDS isakit/arch/*.cpp)
  add_library(isakit_packed STATIC ${architectures} elf/dynamic.cpp elf/shared_object.cpp
    isakit/packed_exe.cpp isakit/proxy.cpp isakit/proxy_writer.cpp macho/file.cpp macho/fixups.cpp)
  target_link_libraries(isakit_packed PUBLIC isakit_formats isakit_pack_headers
    PRIVATE "${ISAKIT_ZSTD_LIBRARY}")
endif()

# Finds what the packed formats need, and adds the Debian packages that are absent to `missing`.
macro(isapack_find kind name file debian_package)
  cmake_language(CALL find_${kind} ISAKIT_${name} NAMES ${file})
  if(NOT ISAKIT_${name} AND NOT "${debian_package}" IN_LIST missing)
    list(APPEND missing ${debian_package})
  endif()
endmacro()
isapack_find(path ZSTD_INCLUDE_DIR zstd.h libzstd-dev)
isapack_find(library ZSTD_LIBRARY zstd libzstd-dev)
isapack_find(library ZSTD_STATIC_LIBRARY libzstd.a libzstd-dev)
isapack_find(path XXHASH_INCLUDE_DIR xxhash.h libxxhash-dev)
isapack_find(path MD_INCLUDE_DIR sha2.h libmd-dev)
isapack_find(library MD_LIBRARY md libmd-dev)
find_tool_library(ZLIB zlib1g-dev)

add_library(isakit_pack_headers INTERFACE)
target_include_directories(isakit_pack_headers SYSTEM INTERFACE
  "${ISAKIT_ZSTD_INCLUDE_DIR}" "${ISAKIT_XXHASH_INCLUDE_DIR}")

add_library(isakit_packed STATIC
  "${PROJECT_SOURCE_DIR}/formats/isakit/packed_exe.cpp"
  "${PROJECT_SOURCE_DIR}/formats/isakit/proxy.cpp"
  "${PROJECT_SOURCE_DIR}/formats/isakit/proxy_writer.cpp"
  "${PROJECT_SOURCE_DIR}/formats/elf/shared_object.cpp")
target_link_libraries(isakit_packed PUBLIC isakit_formats isakit_pack_headers
  PRIVATE "${ISAKIT_ZSTD_LIBRARY}")

isapack_reset_flags()

add_executable(isapack_launcher
  arch/${isapack_arch}.S guard.cpp launch.cpp execute.cpp in_place.cpp system.cpp c_library.cpp)
target_compile_options(isapack_launcher PRIVATE ${isapack_runtime_flags} -fno-pie)
target_compile_definitions(isapack_launcher PRIVATE ISAKIT_READ_AUXV=isapack_auxiliary
  ISAPACK_ARCH_HEADER="isapack/launcher/arch/${isapack_arch}.hpp")
target_link_libraries(isapack_launcher PRIVATE
  isakit_settings isakit_headers isakit_pack_headers "${ISAKIT_ZSTD_STATIC_LIBRARY}" gcc)
target_link_options(isapack_launcher PRIVATE -static -nostdlib -s
  LINKER:--gc-sections,--build-id=none "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/launcher.ld")
set_target_properties(isapack_launcher PROPERTIES
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/launcher.ld")

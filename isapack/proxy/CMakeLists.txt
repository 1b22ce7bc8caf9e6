isapack_reset_flags()

add_library(isapack_proxy MODULE runtime.cpp)
target_compile_options(isapack_proxy PRIVATE ${isapack_runtime_flags} -fvisibility=hidden)
target_link_libraries(isapack_proxy PRIVATE isakit_settings isakit_headers)
target_link_options(isapack_proxy PRIVATE -nostdlib -s
  LINKER:--gc-sections,--build-id=none,-z,now,-z,relro,-z,nodelete)

include(embed-loader.cmake)
isakit_embed_loader("${CMAKE_CURRENT_BINARY_DIR}/loader_files.cpp" loader_digest)
set_property(SOURCE loader_build.cpp PROPERTY COMPILE_DEFINITIONS
             ISAKIT_LOADER_DIGEST="${loader_digest}")

add_library(isakit_rewrite STATIC
  rewrite/aarch64.cpp
  rewrite/data_graph.cpp
  rewrite/folding.cpp
  rewrite/functions.cpp
  rewrite/gates.cpp
  rewrite/groups.cpp
  rewrite/inner_calls.cpp
  rewrite/loader_parts.cpp
  rewrite/machine.cpp
  rewrite/names.cpp
  rewrite/output.cpp
  rewrite/output_stubs.cpp
  rewrite/plan.cpp
  rewrite/rewrite.cpp
  rewrite/section_kinds.cpp
  rewrite/shared_data.cpp
  rewrite/variant.cpp
  rewrite/x86_64.cpp
)
target_link_libraries(isakit_rewrite PUBLIC isakit_formats)

add_library(isakit_driver STATIC
  cache.cpp
  command.cpp
  compiler_dumps.cpp
  dependencies.cpp
  diagnostics.cpp
  feature_list.cpp
  flags.cpp
  inspect.cpp
  job.cpp
  launcher.cpp
  layouts.cpp
  loader_build.cpp
  modules.cpp
  options.cpp
  $<IF:$<BOOL:${WIN32}>,process_windows.cpp,process_posix.cpp>
  run_as.cpp
  source_text.cpp
  toolchain.cpp
  variants.cpp
  words.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/loader_files.cpp"
)
target_link_libraries(isakit_driver PUBLIC isakit_rewrite)

add_executable(isacc main.cpp)
add_executable(isakit::isacc ALIAS isacc)
target_link_libraries(isacc PRIVATE isakit_driver)
if(MINGW)
  target_link_options(isacc PRIVATE -static)  # so that it needs none of the compiler's DLLs
endif()

if(ISAKIT_INSTALL)
  install(TARGETS isacc EXPORT isakit-targets)
endif()

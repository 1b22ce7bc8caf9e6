add_library(isakit_support STATIC
  cache.cpp files.cpp glob.cpp microsoft_names.cpp terminal.cpp text.cpp words.cpp
  $<IF:$<BOOL:${WIN32}>,process_windows.cpp,process_posix.cpp>
  $<$<BOOL:${ISAKIT_BUILD_TOOLS}>:mapped_file.cpp>)
target_link_libraries(isakit_support PUBLIC isakit_settings)
target_compile_options(isakit_support PUBLIC ${ISAKIT_TOOL_OPTIONS})

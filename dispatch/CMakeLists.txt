include(embed-loader.cmake)
isakit_embed_loader("${CMAKE_CURRENT_BINARY_DIR}/loader_files.cpp" loader_digest)
set_property(SOURCE loader_build.cpp PROPERTY COMPILE_DEFINITIONS
             ISAKIT_LOADER_DIGEST="${loader_digest}")

file(GLOB_RECURSE rewriter CONFIGURE_DEPENDS rewrite/*.cpp)
add_library(isakit_rewrite STATIC ${rewriter})
target_link_libraries(isakit_rewrite PUBLIC isakit_formats)

file(GLOB steps CONFIGURE_DEPENDS cli/*.cpp compilers/*.cpp checks/*.cpp lto/*.cpp)
add_library(isakit_driver STATIC ${steps} ladder.cpp launcher.cpp loader_build.cpp
            microsoft_cl.cpp one_source.cpp outside.cpp own_flags.cpp pipeline.cpp planned.cpp
            "${CMAKE_CURRENT_BINARY_DIR}/loader_files.cpp")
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

enable_language(ASM)

# The launcher and the proxies' run-time part go to users' machines, so the builder's flags, such as
# -march=native or a sanitizer, must not reach them.
macro(isapack_reset_flags)
  foreach(flags ASM_FLAGS CXX_FLAGS EXE_LINKER_FLAGS MODULE_LINKER_FLAGS)
    foreach(configuration "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
      set(CMAKE_${flags}${configuration} "")
    endforeach()
  endforeach()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  set(CMAKE_SKIP_RPATH ON)
endmacro()
set(isapack_runtime_flags -O2 -U_FORTIFY_SOURCE -fno-stack-protector -fno-asynchronous-unwind-tables
  -ffunction-sections -fdata-sections
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" isapack_arch)
string(REPLACE arm64 aarch64 isapack_arch "${isapack_arch}")
string(REPLACE amd64 x86_64 isapack_arch "${isapack_arch}")
set(baseline_flags_x86_64 -march=x86-64)
set(baseline_flags_aarch64 -march=armv8-a -mno-outline-atomics)
if(NOT baseline_flags_${isapack_arch})
  message(FATAL_ERROR "isapack has no launcher for the processor '${CMAKE_SYSTEM_PROCESSOR}'. "
                      "Configure with -DISAKIT_BUILD_ISAPACK=OFF.")
endif()
list(APPEND isapack_runtime_flags ${baseline_flags_${isapack_arch}})
add_subdirectory(launcher)
add_subdirectory(proxy)

# Through a copy, since a source cannot depend on a target's file in every generator.
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded")
add_custom_command(OUTPUT "${embedded}/launcher.bin" "${embedded}/proxy.bin"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${embedded}"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:isapack_launcher>" "${embedded}/launcher.bin"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:isapack_proxy>" "${embedded}/proxy.bin"
  DEPENDS isapack_launcher isapack_proxy VERBATIM)
set_source_files_properties(embedded.S PROPERTIES
  INCLUDE_DIRECTORIES "${embedded}" OBJECT_DEPENDS "${embedded}/launcher.bin;${embedded}/proxy.bin")

add_library(isapack_core STATIC
  audit.cpp
  embedded.S
  exe.cpp
  inputs.cpp
  wheel/compare.cpp
  wheel/libraries.cpp
  wheel/merge.cpp
  wheel/plan.cpp
  wheel/read.cpp
  wheel/symbols.cpp
  wheel/write.cpp
)
target_link_libraries(isapack_core PUBLIC isakit_analysis PRIVATE isakit_archive "${ISAKIT_MD_LIBRARY}")
target_include_directories(isapack_core SYSTEM PRIVATE "${ISAKIT_MD_INCLUDE_DIR}")

add_executable(isapack main.cpp command_line.cpp commands.cpp)
add_executable(isakit::isapack ALIAS isapack)
target_link_libraries(isapack PRIVATE isapack_core CLI11::CLI11)

if(ISAKIT_INSTALL)
  install(TARGETS isapack EXPORT isakit-targets)
endif()

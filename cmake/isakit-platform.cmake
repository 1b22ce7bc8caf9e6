# What the compiler builds for, and whether isacc can serve it.
include_guard(GLOBAL)

# Fortran's preprocessor has no macros for the target, but gfortran also takes C.
function(_isakit_preprocess_with_gfortran text out)
  set(file "${CMAKE_BINARY_DIR}/CMakeFiles/isakit/target.c")
  file(WRITE "${file}" "${text}")
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_Fortran_COMPILER_ARG1} ${CMAKE_Fortran_FLAGS}")
  execute_process(COMMAND "${CMAKE_Fortran_COMPILER}" ${flags} -E "${file}"
                  OUTPUT_QUIET ERROR_VARIABLE ${out})
  return(PROPAGATE ${out})
endfunction()

# CMAKE_SYSTEM_PROCESSOR names the host unless a toolchain file sets it, so ask the compiler.
function(_isakit_target arch_out system_out)
  if(NOT DEFINED CACHE{_ISAKIT_TARGET})
    set(file target.c)
    if(CMAKE_CXX_COMPILER_LOADED)
      set(file target.cpp)
    endif()
    # Two probes, since some compilers stop at the first #error.
    set(arch_probe [[
#if (defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))) && !defined(__ILP32__)
#error isakit_arch_is x86-64
#elif (defined(__AARCH64EL__) || defined(_M_ARM64)) && !defined(__ILP32__)
#error isakit_arch_is aarch64
#endif
]])
    set(system_probe [[
#if defined(__linux__) && !defined(__ANDROID__)
#error isakit_system_is linux
#elif defined(__MINGW64__) && defined(__x86_64__)
#error isakit_system_is mingw
#elif defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
#error isakit_system_is msvc
#endif
]])
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    set(answers "")
    foreach(question arch system)
      if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED OR NOT CMAKE_Fortran_COMPILER_LOADED)
        try_compile(ignored SOURCE_FROM_VAR ${file} ${question}_probe NO_CACHE OUTPUT_VARIABLE said)
      else()
        _isakit_preprocess_with_gfortran("${${question}_probe}" said)
      endif()
      if(said MATCHES "error[^\n]*isakit_${question}_is ([a-z0-9-]+)")
        list(APPEND answers ${CMAKE_MATCH_1})
      else()
        list(APPEND answers other)
      endif()
    endforeach()
    set(_ISAKIT_TARGET "${answers}" CACHE INTERNAL "The compiler's architecture and system")
  endif()
  list(GET _ISAKIT_TARGET 0 ${arch_out})
  list(GET _ISAKIT_TARGET 1 ${system_out})
  return(PROPAGATE ${arch_out} ${system_out})
endfunction()

# The path of an isacc that exists now; empty if it is built with the project.
function(_isakit_runnable_isacc out)
  set(path "${ISAKIT_ISACC}")
  if(path AND NOT IS_ABSOLUTE "${path}")
    find_program(found NAMES "${path}" NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
    if(found)
      set(path "${found}")
    endif()
  elseif(NOT path AND TARGET isakit::isacc)
    get_target_property(is_imported isakit::isacc IMPORTED)
    if(is_imported)
      get_target_property(path isakit::isacc LOCATION)
    endif()
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# Whether some sources are compiled by Microsoft's cl. If so, ISAKIT_CLANG_CL is looked for.
function(_isakit_uses_cl out)
  set(${out} FALSE PARENT_SCOPE)
  foreach(language C CXX)
    if(CMAKE_${language}_COMPILER_ID STREQUAL "MSVC")
      set(${out} TRUE PARENT_SCOPE)
      # From VC/Tools/MSVC/VERSION/bin/HOST/TARGET/cl.exe.
      cmake_path(SET tools NORMALIZE "${CMAKE_${language}_COMPILER}/../../../../../..")
      find_program(ISAKIT_CLANG_CL clang-cl HINTS "${tools}/Llvm/x64/bin" NO_CMAKE_FIND_ROOT_PATH
                   DOC "The clang-cl that compiles dispatched sources in place of cl")
    endif()
  endforeach()
endfunction()

# Why nothing can be dispatched here, with the cure; empty if all is well.
function(_isakit_obstacle out)
  _isakit_target(arch system)
  _isakit_runnable_isacc(isacc)
  set(reason "")
  foreach(language C CXX)
    set(id "${CMAKE_${language}_COMPILER_ID}")
    if(id AND NOT id MATCHES "^(GNU|Clang|MSVC)$")
      set(reason "isacc needs GCC, Clang or MSVC, and the ${language} compiler is ${id}")
    endif()
  endforeach()
  set(id "${CMAKE_Fortran_COMPILER_ID}")
  if(NOT CMAKE_C_COMPILER_ID AND NOT CMAKE_CXX_COMPILER_ID AND NOT id MATCHES "^(GNU|)$")
    set(reason "isacc needs gfortran, and the Fortran compiler is ${id}")
  endif()
  _isakit_uses_cl(uses_cl)
  if(APPLE OR CMAKE_SYSTEM_NAME STREQUAL "Darwin")
    set(reason "isacc cannot rewrite the objects of Apple's systems")
  elseif(reason)
  elseif(arch STREQUAL "other" OR system STREQUAL "other")
    set(reason "isacc serves only 64-bit Linux on x86-64 and AArch64, and Windows on x86-64")
  elseif(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    set(reason "the generator ${CMAKE_GENERATOR} has no compiler launchers; use Ninja or Makefiles")
    if(CMAKE_GENERATOR MATCHES "^Visual Studio")
      string(APPEND reason ", as in `cmake -G Ninja` from an x64 Native Tools Command Prompt")
    endif()
  elseif(uses_cl AND NOT ISAKIT_CLANG_CL)
    set(reason "cl cannot compile the variants, and there is no clang-cl; install Visual Studio's \
component \"C++ Clang Compiler for Windows\", or set ISAKIT_CLANG_CL")
  elseif(isacc)
    execute_process(COMMAND "${isacc}" --version RESULT_VARIABLE status
                    OUTPUT_VARIABLE version ERROR_QUIET)
    if(NOT status EQUAL 0 OR NOT version MATCHES "^isacc ")
      set(reason "'${isacc}' does not run here; set ISAKIT_ISACC to an isacc for this machine")
    endif()
  elseif(system STREQUAL "msvc" AND NOT CMAKE_CROSSCOMPILING)
    set(reason "isacc itself does not build for Microsoft's ABI; install isakit with pip, and set \
ISAKIT_ISACC to isacc")
  elseif(NOT TARGET isakit::isacc OR CMAKE_CROSSCOMPILING)
    set(reason "a cross build cannot build its own isacc; set ISAKIT_ISACC to one for this machine")
  endif()
  set(${out} "${reason}" PARENT_SCOPE)
endfunction()

# Whether to dispatch, by ISAKIT_DISPATCH.
function(_isakit_decide who out)
  set(${out} FALSE PARENT_SCOPE)
  string(TOUPPER "${ISAKIT_DISPATCH}" mode)
  if(mode MATCHES "^(OFF|0|NO|N|FALSE)$")
    return()
  elseif(NOT mode MATCHES "^(AUTO|ON|1|YES|Y|TRUE|)$")
    message(FATAL_ERROR "ISAKIT_DISPATCH is '${ISAKIT_DISPATCH}'. Set it to AUTO, ON or OFF.")
  endif()
  _isakit_obstacle(reason)
  get_property(has_warned GLOBAL PROPERTY ISAKIT_HAS_WARNED)
  if(NOT reason)
    set(${out} TRUE PARENT_SCOPE)
  elseif(NOT mode MATCHES "^(AUTO|)$")
    message(FATAL_ERROR "${who}: ISAKIT_DISPATCH is ON, but ${reason}. "
      "For an ordinary build, set ISAKIT_DISPATCH to AUTO or OFF.")
  elseif(NOT has_warned)
    set_property(GLOBAL PROPERTY ISAKIT_HAS_WARNED TRUE)
    message(WARNING "${who}: this is an ordinary build, with one variant, because ${reason}. "
      "Set ISAKIT_DISPATCH to OFF to accept that without a warning.")
  endif()
endfunction()

function(_isakit_isacc_command out)
  _isakit_runnable_isacc(isacc)
  if(NOT isacc)
    set(isacc "$<TARGET_FILE:isakit::isacc>")
  endif()
  set(${out} "${isacc}" PARENT_SCOPE)
endfunction()

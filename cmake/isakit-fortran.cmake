# What a dispatched target's Fortran sources need besides the launcher.
include_guard(GLOBAL)

# Sets `out` to Fortran if the target's folder has that language, and else to nothing.
function(_isakit_prepare_fortran target out)
  set(${out} "" PARENT_SCOPE)
  get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
  get_directory_property(is_loaded DIRECTORY "${folder}" DEFINITION CMAKE_Fortran_COMPILER_LOADED)
  get_directory_property(id DIRECTORY "${folder}" DEFINITION CMAKE_Fortran_COMPILER_ID)
  if(NOT is_loaded)
    return()
  endif()
  # isacc passes another compiler's sources through, and says so.
  set(${out} Fortran PARENT_SCOPE)
  if(NOT id STREQUAL "GNU")
    return()
  endif()

  # Ninja preprocesses each source once, with no launcher, and compiles that copy. The copy has
  # another name and one variant's text, so isacc goes back to the source, for which it needs the
  # definitions. The one below tells it that they are there. Its value makes a change of the options
  # rebuild the source, since CMake reads no dependency file of a Fortran compile.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(CMAKE_Fortran_COMPILE_WITH_DEFINES TRUE CACHE INTERNAL "For isacc, which preprocesses again")
  endif()
  get_property(options TARGET ${target} PROPERTY _ISAKIT_OPTIONS)
  get_property(plan TARGET ${target} PROPERTY _ISAKIT_PLAN)
  if(plan)
    file(MD5 "${plan}" plan_digest)
    string(APPEND options ${plan_digest})
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    set_property(DIRECTORY "${folder}" APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${plan}")
  endif()
  string(MD5 digest "${options}")
  target_compile_definitions(${target} PRIVATE
                             "$<$<COMPILE_LANGUAGE:Fortran>:ISAKIT_CMAKE_FORTRAN=0x${digest}>")
endfunction()

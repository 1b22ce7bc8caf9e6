# Runs at install time. Copies the libraries of `programs` to `destination`, with their licences
# and those of `static_parts` where dpkg knows them.
cmake_policy(VERSION 3.25)

# What manylinux lets a program expect of every system.
set(system_libraries "^ld-" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+|z)\\.(so|musl)")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} PRE_EXCLUDE_REGEXES ${system_libraries}
     RESOLVED_DEPENDENCIES_VAR libraries)

foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" file)
  file(INSTALL "${file}" DESTINATION "${destination}" TYPE FILE RENAME "${name}")
endforeach()

foreach(part IN LISTS libraries static_parts)
  # dpkg may know a file in /usr/lib by its name in /lib, or the other way round.
  string(REGEX REPLACE "^(/usr)?/" "*/" pattern "${part}")
  execute_process(COMMAND dpkg-query --search "${pattern}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  if(EXISTS "/usr/share/doc/${package}/copyright")
    file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
    file(INSTALL "${licence}" DESTINATION "${destination}/licences" TYPE FILE RENAME "${package}")
  endif()
endforeach()

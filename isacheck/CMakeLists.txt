add_subdirectory(cpu)
add_subdirectory(report)
add_subdirectory(run)
add_subdirectory(tune)

add_executable(isacheck main.cpp command_line.cpp)
add_executable(isakit::isacheck ALIAS isacheck)
target_link_libraries(isacheck PRIVATE isacheck_cpu isacheck_report isacheck_run isacheck_tune
                      CLI11::CLI11)

if(ISAKIT_INSTALL)
  install(TARGETS isacheck EXPORT isakit-targets)
endif()

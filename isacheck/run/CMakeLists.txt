add_library(isacheck_run STATIC
  choice.cpp
  engines/breakpoints.cpp
  engines/cpuid_emulation.cpp
  engines/ptrace_engine.cpp
  engines/qemu_engine.cpp
  engines/qemu_model.cpp
  engines/qemu_state.cpp
  engines/segv_keeper.cpp
  engines/sites.cpp
  explain/backtrace.cpp
  explain/explanation.cpp
  explain/fault_reporter.cpp
  explain/finding.cpp
  explain/owner.cpp
  explain/scene.cpp
  run.cpp
  trace/command.cpp
  trace/events.cpp
  trace/launch.cpp
  trace/procfs.cpp
  trace/relay.cpp
  trace/tracee.cpp
  trace/tracer.cpp
)
target_link_libraries(isacheck_run PUBLIC isacheck_report)

find_path(ISAKIT_LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(ISAKIT_LIBDW_LIBRARY dw)
if(ISAKIT_LIBDW_INCLUDE_DIR AND ISAKIT_LIBDW_LIBRARY)
  set_source_files_properties(explain/backtrace.cpp PROPERTIES COMPILE_DEFINITIONS ISAKIT_HAS_LIBDW)
  target_include_directories(isacheck_run SYSTEM PRIVATE "${ISAKIT_LIBDW_INCLUDE_DIR}")
  target_link_libraries(isacheck_run PRIVATE "${ISAKIT_LIBDW_LIBRARY}")
else()
  message(WARNING "Without libdw (libdw-dev), the backtraces of `isacheck run` have one frame.")
endif()

add_subdirectory(common)

add_subdirectory(loader)
if(ISAKIT_BUILD_TOOLS)
  add_subdirectory(isapack)
  add_subdirectory(isacheck/cpu)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(isacheck_tune STATIC ${sources})
target_link_libraries(isacheck_tune PUBLIC isacheck_run)

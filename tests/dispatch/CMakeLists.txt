isakit_unit_test(driver SOURCES declarations_test.cpp driver_test.cpp msvc_test.cpp words_windows_test.cpp LIBRARIES isakit_driver)

add_library(sample_object OBJECT cases/inline_code.cpp)
target_compile_definitions(sample_object PRIVATE INSIDE)
target_compile_options(sample_object PRIVATE -ffunction-sections -fdata-sections -fno-lto -g0
                       -fno-sanitize=all)
isakit_unit_test(object SOURCES object_test.cpp LIBRARIES isakit_rewrite)
target_compile_definitions(object_test PRIVATE SAMPLE_OBJECT="$<TARGET_OBJECTS:sample_object>")
add_dependencies(object_test sample_object)

isakit_system_test(
  test_command_line.py
  test_lto.py
  test_msvc.py
  test_msvc_traps.py
  test_objects.py
  test_refusals.py
  test_rules.py
  test_traps.py
  test_windows.py
  test_windows_host.py
  test_windows_traps.py
)

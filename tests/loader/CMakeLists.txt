isakit_unit_test(loader SOURCES isa_test.cpp LIBRARIES isakit_isa)
isakit_system_test(test_runtime.py)

if(ISAKIT_BUILD_TOOLS AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  find_package(CpuFeatures REQUIRED)
  isakit_unit_test(detection SOURCES detect_test.cpp LIBRARIES isakit_isa CpuFeatures::cpu_features)
  isakit_system_test(test_detection.py)
endif()

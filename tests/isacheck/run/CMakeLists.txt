isakit_unit_test(run_engine SOURCES engine_test.cpp LIBRARIES isacheck_run)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  isakit_system_test(test_findings.py test_refusals.py test_transparency.py)
endif()

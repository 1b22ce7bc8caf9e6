isakit_unit_test(code SOURCES code_test.cpp LIBRARIES isakit_analysis)

isakit_unit_test(coff SOURCES coff_test.cpp LIBRARIES isakit_formats)

isakit_unit_test(coff SOURCES coff_test.cpp LIBRARIES isakit_formats)
isakit_unit_test(manifest SOURCES manifest_test.cpp LIBRARIES isakit_formats)

isakit_unit_test(loader SOURCES isa_test.cpp LIBRARIES isakit_isa)

isakit_unit_test(isapack SOURCES isapack_test.cpp LIBRARIES isapack_core)
isakit_system_test(test_exe.py test_checking.py test_wheel.py test_wheel_refusals.py)

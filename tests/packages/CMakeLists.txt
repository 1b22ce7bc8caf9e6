# test_from_source.py is too slow for CTest: ci/test-wheels runs it.
isakit_system_test(test_cpack.py test_wheels.py)

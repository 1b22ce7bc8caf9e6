isakit_unit_test(plan SOURCES plan_test.cpp LIBRARIES isakit_formats)
isakit_system_test(test_builds.py test_promise.py test_sameness.py)

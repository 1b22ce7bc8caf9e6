isakit_system_test(test_functions.py test_configure.py test_builds.py test_ways_in.py
                   test_examples.py test_edge.py test_fortran.py test_own_flags.py test_plans.py)

isakit_system_test(test_build_systems.py test_isa_lists.py test_own_flags.py test_parallel.py)

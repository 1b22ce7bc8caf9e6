isakit_system_test(test_descriptions.py test_names.py)

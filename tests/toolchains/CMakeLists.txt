isakit_system_test(test_options.py test_instruments.py test_modules.py)

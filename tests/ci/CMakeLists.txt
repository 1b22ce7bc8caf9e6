isakit_system_test(test_layout.py test_summary.py)

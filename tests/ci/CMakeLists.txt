isakit_system_test(test_summary.py)

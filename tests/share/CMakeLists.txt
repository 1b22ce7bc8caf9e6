isakit_system_test(test_share.py)

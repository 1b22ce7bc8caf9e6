isakit_system_test(test_selected.py)

isakit_system_test(test_released.py)

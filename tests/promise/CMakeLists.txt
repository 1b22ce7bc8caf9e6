isakit_system_test(test_driver.py test_edge.py test_generated.py test_linking.py)

isakit_unit_test(code SOURCES code_test.cpp LIBRARIES isacheck_analysis)
isakit_system_test(
  test_bad_input.py
  test_cmake.py
  test_instructions.py
  test_isakit_builds.py
  test_languages.py
  test_packages.py
  test_platforms.py
  test_report.py
  test_verdicts.py
)

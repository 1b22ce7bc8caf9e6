isakit_system_test(test_options.py test_instruments.py test_modules.py)
isakit_skipped_test(toolchains.other_builds "cargo, cgo and R were not tried: ci/other-builds does that")
isakit_skipped_test(toolchains.newest
  "conda-forge's toolchains and Bochs were not tried: ci/toolchains does that")

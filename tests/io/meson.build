io_test_sources = files()

ptxlab_add_suite(instruments SOURCES checker_test.cpp counts_test.cpp LIBRARIES ptxlab_test_support)
ptxlab_add_suite(trials
  SOURCES random_accesses.cpp trials_test.cpp
  LIBRARIES ptxlab_test_support allocation_counter)
ptxlab_add_suite(hopper SOURCES hopper_test.cpp LIBRARIES ptxlab_test_support)
ptxlab_add_suite(model
  SOURCES model_test.cpp published_test.cpp streams_test.cpp
  LIBRARIES ptxlab_test_support)

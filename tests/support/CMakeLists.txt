# The reference, random cases and stand-ins for a caller's resources.
add_library(strew_test_support STATIC
  array.cc build.cc call.cc case.cc check.cc elements.cc float_mode.cc
  guarded_scratch.cc indices.cc reference.cc
  setting.cc trial.cc values.cc)
target_include_directories(strew_test_support PUBLIC ..)
target_link_libraries(strew_test_support PUBLIC strew::strew GTest::gtest)
set_target_properties(strew_test_support PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

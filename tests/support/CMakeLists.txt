# The reference, random cases and stand-ins for a caller's resources. Needs no test framework.
add_library(strew_test_support STATIC
  array.cc build.cc call.cc case.cc elements.cc guarded_scratch.cc indices.cc reference.cc
  trial.cc values.cc)
target_include_directories(strew_test_support PUBLIC ..)
target_link_libraries(strew_test_support PUBLIC strew::strew)

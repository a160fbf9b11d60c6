# The reference, random cases and stand-ins for a caller's resources. It needs no GoogleTest.
add_library(strew_test_cases STATIC
  array.cc build.cc call.cc case.cc elements.cc float_mode.cc guarded_scratch.cc indices.cc
  operator.cc reference.cc reference_indices.cc setting.cc trial.cc values.cc)
target_include_directories(strew_test_cases PUBLIC .. PRIVATE ../../src)
target_compile_definitions(strew_test_cases PRIVATE "STREW_ISAS=\"$<JOIN:${STREW_ISAS},+>\"")
target_compile_options(strew_test_cases PRIVATE -O1)
target_link_libraries(strew_test_cases PUBLIC strew::strew)
set_target_properties(strew_test_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(TARGET GTest::gtest)
  add_library(strew_test_support STATIC check.cc)
  target_compile_options(strew_test_support PRIVATE -O0)
  target_link_libraries(strew_test_support PUBLIC strew_test_cases GTest::gtest)
endif()

find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
include(GoogleTest)

add_subdirectory(support)

# A GoogleTest program, each of whose tests becomes a CTest test.
function(strew_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE strew_test_support GTest::gtest_main)
  # Tests run side by side on more threads than cores, where spinning workers only get in the way.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# The tests of one folder of src/. The time goes into the library and the reference, so these are
# built for compile speed: as one unit, unoptimised.
foreach(folder core plan cpu ops)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  strew_add_test(${folder}_test ${sources})
  target_compile_options(${folder}_test PRIVATE -O0)
  set_target_properties(${folder}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endforeach()
target_link_libraries(cpu_test PRIVATE OpenMP::OpenMP_CXX)

strew_add_test(allocation_test process/allocation_test.cc)
target_compile_options(allocation_test PRIVATE -O0)

add_executable(neighbours ${PROJECT_SOURCE_DIR}/examples/neighbours.cc)
target_link_libraries(neighbours PRIVATE strew::strew)
add_test(NAME Example.Neighbours COMMAND neighbours)
set_tests_properties(Example.Neighbours PROPERTIES PASS_REGULAR_EXPRESSION
  "^mean .3, 2.: 5 6 0 0 2 3\nmax .3, 2.: 5 6 0 0 3 4\nsparse_segment_sum: segment_ids.0. is 2")

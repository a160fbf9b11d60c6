enable_language(C)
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
target_include_directories(core_test PRIVATE ../src)

strew_add_test(allocation_test process/allocation_test.cc process/heap.cc)
target_compile_options(allocation_test PRIVATE -O0)
target_link_options(allocation_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc)

strew_add_test(races_test process/races_test.cc)
target_compile_options(races_test PRIVATE -O0)

add_subdirectory(digests)

foreach(example attention neighbours own_resources)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/${example}.cc)
  target_link_libraries(${example} PRIVATE strew::strew)
  add_test(NAME Example.${example} COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${example}>
    -DPAGE=${PROJECT_SOURCE_DIR}/docs/cpp.md -P ${CMAKE_CURRENT_SOURCE_DIR}/check_example.cmake)
endforeach()

add_subdirectory(c_api)
add_subdirectory(fuzz)
if(STREW_INSTALL)
  add_subdirectory(install)
endif()

add_subdirectory(cuda)

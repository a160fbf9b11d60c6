# One suite serves two programs: this one runs the kernel bodies on the host, and needs no CUDA.
add_library(strew_cuda_suite OBJECT
  errors_test.cc groups_test.cc matrix_test.cc on_device.cc plan_test.cc runs_test.cc sort_test.cc
  workspace_test.cc)
target_include_directories(strew_cuda_suite PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(strew_cuda_suite PUBLIC strew_test_support)
target_compile_options(strew_cuda_suite PRIVATE -O0)
set_target_properties(strew_cuda_suite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

strew_add_test(cuda_host_test
  host/host_device.cc host/host_queue.cc host/host_sort.cc host/huge_test.cc host/tally_test.cc)
target_link_libraries(cuda_host_test PRIVATE strew_cuda_suite)
# The bodies read memory as whatever type its alignment allows, as a GPU does.
target_compile_options(cuda_host_test PRIVATE -O1 -fno-strict-aliasing)
set_property(SOURCE host/huge_test.cc host/tally_test.cc PROPERTY COMPILE_OPTIONS -O0)
if(STREW_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With each check inline, the kernel bodies take about two minutes to compile.
  set_property(SOURCE host/host_queue.cc PROPERTY COMPILE_OPTIONS
    --param=asan-instrumentation-with-call-threshold=0 -fno-sanitize-address-use-after-scope)
endif()

if(NOT STREW_CUDA)
  target_sources(cuda_host_test PRIVATE
    ../../src/cuda/device_grouping.cc ../../src/cuda/operands.cc ../../src/cuda/pipeline.cc
    ../../src/cuda/sorter.cc ../../src/ops/gpu_backend.cc ../../src/plan/gpu_plan.cc)
  return()
endif()

strew_add_test(ptx_test ptx_test.cc)
add_dependencies(ptx_test strew_cuda_kernels)
target_compile_options(ptx_test PRIVATE -O0)
target_compile_definitions(ptx_test PRIVATE
  STREW_KERNEL_OBJECTS="$<JOIN:$<TARGET_OBJECTS:strew_cuda_kernels>,|>")

add_subdirectory(../gpu ../gpu)

find_package(CUDAToolkit REQUIRED)

# It needs a GPU, so CTest leaves it to `make gpu-check`.
add_executable(gpu_test real_device.cc streams_test.cc)
target_link_libraries(gpu_test PRIVATE strew_cuda_suite CUDA::cudart_static GTest::gtest_main)
target_compile_options(gpu_test PRIVATE -O0)
set_target_properties(gpu_test PROPERTIES UNITY_BUILD ON)

add_test(NAME NoGpu.ACallSaysSo COMMAND gpu_test --gtest_filter=NoGpuDeathTest.*)

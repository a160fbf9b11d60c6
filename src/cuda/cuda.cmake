# Adds the CUDA back end to the target `strew`.

if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to build kernels for")
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

set(own_kernels
  cuda/device/fold_others.cu
  cuda/device/fold_positions.cu
  cuda/device/fold_sums.cu
  cuda/device/moves.cu
  cuda/device/one_launch_sort.cu
  cuda/device/search.cu
  cuda/device/teams.cu)
add_library(strew_cuda_kernels OBJECT ${own_kernels} cuda/device/cub_sort.cu)
target_include_directories(strew_cuda_kernels PRIVATE . ../include)
# CMake knows how to ask nvcc for C++20 only from 3.25.2 on.
set_property(TARGET strew_cuda_kernels PROPERTY CUDA_STANDARD)
set_property(TARGET strew_cuda_kernels PROPERTY CUDA_STANDARD_REQUIRED OFF)
target_compile_options(strew_cuda_kernels PRIVATE -std=c++20 --fmad=false)
if(STREW_BUILD_TESTS)
  # A test reads the PTX out of these objects.
  target_compile_options(strew_cuda_kernels PRIVATE --no-compress)
  # A kernel that spills registers, or keeps an array in local memory, fails the build.
  set_property(SOURCE ${own_kernels} PROPERTY COMPILE_OPTIONS
    -Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error)
endif()

target_sources(strew PRIVATE
  $<TARGET_OBJECTS:strew_cuda_kernels>
  cuda/device/mailbox.cc
  cuda/device/memory.cc
  cuda/device/runtime.cc
  cuda/device/stream_lock.cc
  cuda/device/stream_queue.cc
  cuda/device_grouping.cc
  cuda/operands.cc
  cuda/pipeline.cc
  cuda/sorter.cc
  ops/cuda_backend.cc
  ops/gpu_backend.cc
  plan/gpu_plan.cc)
# The static runtime opens the driver on first use, so the library loads where there is none.
target_link_libraries(strew PRIVATE CUDA::cudart_static)

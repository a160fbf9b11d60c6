find_package(OpenMP REQUIRED COMPONENTS CXX)
include(highway.cmake)

set(only_o2 "$<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${STREW_SANITIZE}>>>:-O2>")
if(STREW_FUZZ)
  # The library's coverage alone guides the fuzzer. Traced comparisons would slow it several times.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
endif()

add_library(strew STATIC
  c_api/groups.cc
  c_api/library.cc
  c_api/operators.cc
  c_api/status.cc
  core/scalar.cc
  core/tensor.cc
  cpu/batches.cc
  cpu/check.cc
  cpu/direct.cc
  cpu/dot.cc
  cpu/execute.cc
  cpu/gather.cc
  cpu/grouping.cc
  cpu/kernels/kernels.cc
  cpu/last_writer.cc
  cpu/machine.cc
  cpu/memory.cc
  cpu/ordered_entries.cc
  cpu/rows.cc
  cpu/run_relay.cc
  cpu/run_totals.cc
  cpu/sample.cc
  cpu/segment_folder.cc
  cpu/segments.cc
  cpu/softmax_folder.cc
  cpu/softmax_tables.cc
  cpu/sort.cc
  cpu/stream.cc
  cpu/stream_tables.cc
  cpu/threads.cc
  cpu/weights.cc
  ops/addressing.cc
  ops/call.cc
  ops/cpu_backend.cc
  ops/gather.cc
  ops/gather_dot.cc
  ops/groups.cc
  ops/locking.cc
  ops/scatter.cc
  ops/segment.cc
  plan/arrange.cc
  plan/arrange_segments.cc
  plan/arrange_stream.cc
  plan/batches.cc
  plan/cost.cc
  plan/pass_cost.cc
  plan/plan.cc
  plan/planner.cc
  plan/prefetch.cc
  plan/published.cc
  plan/scratch.cc
  plan/softmax_tables.cc
  plan/tiles.cc)
target_include_directories(strew PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
target_compile_options(strew PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-semantic-interposition>")
target_link_libraries(strew PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
# Its loops run over an array's two or three axes, which vectors only slow down.
set_property(SOURCE c_api/operators.cc PROPERTY COMPILE_OPTIONS
  ${only_o2} -fno-tree-vectorize)
set_property(SOURCE c_api/library.cc PROPERTY COMPILE_DEFINITIONS STREW_VERSION="${PROJECT_VERSION}")

# The kernels are compiled once per instruction set. Each row: its name, our Isa, Highway's target.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(targets "baseline:kBaseline:HWY_NEON")
else()
  set(targets "baseline:kBaseline:HWY_SSE4" "avx2:kAvx2:HWY_AVX2" "avx512:kAvx512:HWY_AVX3")
endif()
set(hand_vectorised cpu/kernels/apply.cc cpu/kernels/dot.cc cpu/kernels/fold.cc cpu/kernels/winners.cc)
set(built_isas "")
foreach(row IN LISTS targets)
  string(REPLACE ":" ";" row "${row}")
  list(POP_FRONT row isa enumerator highway_target)
  if(NOT isa IN_LIST STREW_ISAS)
    continue()
  endif()
  add_library(strew_${isa} OBJECT
    ${hand_vectorised} cpu/kernels/ids.cc cpu/kernels/moves.cc cpu/kernels/softmax.cc)
  target_include_directories(strew_${isa} PRIVATE . ../include)
  target_include_directories(strew_${isa} SYSTEM PRIVATE ${highway_include_dirs})
  target_compile_options(strew_${isa} PRIVATE -fno-math-errno)
  target_compile_definitions(strew_${isa} PRIVATE
    STREW_TARGET=${enumerator} STREW_HWY_TARGET=${highway_target})
  target_sources(strew PRIVATE $<TARGET_OBJECTS:strew_${isa}>)
  list(APPEND built_isas Isa::${enumerator})
endforeach()
list(JOIN built_isas "," built_isas)
set_property(SOURCE cpu/kernels/kernels.cc PROPERTY COMPILE_DEFINITIONS STREW_BUILT_ISAS=${built_isas})
# Without this, a comparison keeps a loop from being vectorised. It changes no result.
set_property(SOURCE cpu/kernels/softmax.cc PROPERTY COMPILE_OPTIONS -fno-trapping-math)
# These are vectorised by hand: -O3 would only double the time that they take to compile.
set_property(SOURCE ${hand_vectorised} PROPERTY COMPILE_OPTIONS
  ${only_o2})

if(STREW_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With each check inline, they would take half of CI's time to compile.
  set_property(SOURCE ${hand_vectorised} APPEND PROPERTY COMPILE_OPTIONS
    --param=asan-instrumentation-with-call-threshold=0 -fno-sanitize-address-use-after-scope)
elseif(STREW_FUZZ)
  # Clang takes minutes to optimise each of them with the checks in.
  set_property(SOURCE ${hand_vectorised} APPEND PROPERTY COMPILE_OPTIONS
    -O0 -fsanitize-address-outline-instrumentation -fno-sanitize-address-use-after-scope)
endif()

if(STREW_CUDA)
  include(cuda/cuda.cmake)
else()
  target_sources(strew PRIVATE ops/no_cuda_backend.cc)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/libraries.cmake)

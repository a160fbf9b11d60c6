find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(strew_floor MODULE native/floor.cc)
target_link_libraries(strew_floor PRIVATE OpenMP::OpenMP_CXX)
set_target_properties(strew_floor PROPERTIES PREFIX "" OUTPUT_NAME floor)

add_executable(strew_call_cost native/call_cost.cc)
target_link_libraries(strew_call_cost PRIVATE strew::strew)
set_target_properties(strew_call_cost PROPERTIES OUTPUT_NAME call_cost)

# Beside the Python package, so that one PYTHONPATH finds both.
set_target_properties(strew_floor strew_call_cost PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/strew_bench
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/strew_bench)

# Calls of the C API against the reference, which the fuzzer makes too.
add_library(strew_c_trials STATIC c_call.cc c_trial.cc)
target_link_libraries(strew_c_trials PUBLIC strew_test_cases)

strew_add_test(c_api_test errors_test.cc groups_test.cc operators_test.cc)
target_link_libraries(c_api_test PRIVATE strew_c_trials)
foreach(target strew_c_trials c_api_test)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
endforeach()

# These join the program whose allocator counts.
target_sources(allocation_test PRIVATE allocation_test.cc)
target_link_libraries(allocation_test PRIVATE strew_c_trials)

# All that follows takes the shared library, and the oldest languages that the header serves.
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Wpedantic)

# scripts/setup.sh installs this header, but a GPU host without a network may lack it.
find_path(dlpack_headers dlpack/dlpack.h NO_CACHE)
if(dlpack_headers)
  configure_file(with_dlpack.c with_dlpack.cpp COPYONLY)
  foreach(language c cpp)
    foreach(order FIRST LAST)
      add_executable(with_dlpack_${language}_${order} with_dlpack.${language})
      target_compile_definitions(with_dlpack_${language}_${order} PRIVATE DLPACK_${order})
      target_include_directories(with_dlpack_${language}_${order} SYSTEM PRIVATE ${dlpack_headers})
      target_link_libraries(with_dlpack_${language}_${order} PRIVATE strew_shared)
      add_test(NAME WithDLPack.${language}.${order} COMMAND with_dlpack_${language}_${order})
    endforeach()
  endforeach()
endif()

add_executable(embedding_bag ${PROJECT_SOURCE_DIR}/examples/embedding_bag.c)
target_link_libraries(embedding_bag PRIVATE strew_shared)
add_test(NAME Example.embedding_bag COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:embedding_bag>
  -DPAGE=${PROJECT_SOURCE_DIR}/docs/c.md -P ${PROJECT_SOURCE_DIR}/tests/check_example.cmake)

set(STREW_ONNXRUNTIME "" CACHE PATH "A prefix with conda-forge's onnxruntime-cpp, to test that example")
if(STREW_ONNXRUNTIME)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_library(onnxruntime_op MODULE ${PROJECT_SOURCE_DIR}/examples/onnxruntime_op.c)
  target_include_directories(onnxruntime_op SYSTEM PRIVATE
    ${STREW_ONNXRUNTIME}/include/onnxruntime/core/session)
  target_link_libraries(onnxruntime_op PRIVATE strew_shared)
  add_test(NAME Example.onnxruntime WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -E env
      STREW_ONNXRUNTIME_OP=$<TARGET_FILE:onnxruntime_op> CONDA_PREFIX=${STREW_ONNXRUNTIME}
      PKG_CONFIG_PATH=${PROJECT_BINARY_DIR}/tests/install/prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig
      ${Python_EXECUTABLE} -m pytest tests/c_api/test_onnxruntime.py)
  set_tests_properties(Example.onnxruntime PROPERTIES FIXTURES_REQUIRED installed)
endif()

cmake_minimum_required(VERSION 3.24)
project(strew VERSION 0.1.0 LANGUAGES CXX)

option(STREW_BUILD_TESTS "Build the C++ tests" OFF)
option(STREW_BUILD_PYTHON "Build the Python extension" OFF)
option(STREW_SANITIZE "Build everything with AddressSanitizer and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# A fused multiply-add rounds once where the contract rounds twice.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-Wall;-Wextra>")
if(STREW_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O1;-g1;-fsanitize=address,undefined;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(src)

if(STREW_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(STREW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# A user's project that has strew's source in a folder.
cmake_minimum_required(VERSION 3.24)
project(parent LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 14)

add_subdirectory(../../.. strew)
include(../consumer/programs.cmake)

# C++ that uses only the C API keeps its own standard.
configure_file(../consumer/main.c old_cxx.cc COPYONLY)
add_executable(from_old_CXX old_cxx.cc)
target_link_libraries(from_old_CXX PRIVATE strew::c)

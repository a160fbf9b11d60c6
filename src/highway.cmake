# Sets highway_include_dirs. strew uses Highway's headers alone, and links none of it.
find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  get_target_property(highway_include_dirs hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
else()
  message(STATUS "Fetching Highway. If that fails, install it: apt install libhwy-dev")
  include(FetchContent)
  # A SOURCE_SUBDIR without a CMakeLists.txt keeps Highway's own build out of ours.
  FetchContent_Declare(highway
    GIT_REPOSITORY https://github.com/google/highway.git
    GIT_TAG 1.0.3
    GIT_SHALLOW ON
    SOURCE_SUBDIR hwy/ops)
  FetchContent_MakeAvailable(highway)
  set(highway_include_dirs ${highway_SOURCE_DIR})
endif()

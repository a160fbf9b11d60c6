# Makes the shared library out of the static one, `strew`, and the targets that users link.

add_library(strew_shared SHARED EXCLUDE_FROM_ALL exports.map)
target_include_directories(strew_shared INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(strew_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,strew>")
# It stays loaded, since OpenMP's threads would outlive a dlclose.
target_link_options(strew_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(strew_shared PROPERTIES
  OUTPUT_NAME strew
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(BUILD_SHARED_LIBS)
  set(strew_kind shared)
else()
  set(strew_kind static)
endif()

# strew's own tests and extensions reach past what the shared library exports.
include(${CMAKE_CURRENT_LIST_DIR}/interfaces.cmake)
if(BUILD_SHARED_LIBS AND NOT PROJECT_IS_TOP_LEVEL)
  strew_add_interfaces(strew_shared GLOBAL)
else()
  strew_add_interfaces(strew GLOBAL)
endif()

if(STREW_INSTALL)
  include(${CMAKE_CURRENT_LIST_DIR}/install.cmake)
endif()

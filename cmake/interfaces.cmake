# Defines the two targets that users link, over one kind of the library. The build and the installed
# package both call this.
function(strew_add_interfaces library)
  add_library(strew::c INTERFACE IMPORTED ${ARGN})
  target_link_libraries(strew::c INTERFACE ${library})

  # Only those who use the C++ API need C++20.
  add_library(strew::strew INTERFACE IMPORTED ${ARGN})
  target_link_libraries(strew::strew INTERFACE ${library})
  target_compile_features(strew::strew INTERFACE cxx_std_20)
endfunction()

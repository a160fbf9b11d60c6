# Installs the headers, both libraries, and what find_package and pkg-config read. The result may be
# moved: it names none of its own paths in full.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What the static library needs, by name, since a C project has neither OpenMP::OpenMP_CXX nor the
# C++ runtime.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
foreach(library IN LISTS OpenMP_CXX_LIB_NAMES)
  # LLVM's lies in a folder that Clang searches only under -fopenmp.
  cmake_path(GET OpenMP_${library}_LIBRARY PARENT_PATH folder)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(library ${OpenMP_${library}_LIBRARY})
  endif()
  list(APPEND runtime ${library})
endforeach()
target_link_libraries(strew INTERFACE "$<INSTALL_INTERFACE:${runtime}>")

set_target_properties(strew PROPERTIES EXPORT_NAME static)
set_target_properties(strew_shared PROPERTIES EXPORT_NAME shared EXCLUDE_FROM_ALL OFF)
install(TARGETS strew strew_shared EXPORT strew INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/strew TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/strew)
install(EXPORT strew NAMESPACE strew:: FILE strew-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/strew-config.cmake.in
  package/strew-config.cmake INSTALL_DESTINATION ${package_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/strew-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  ${CMAKE_CURRENT_BINARY_DIR}/package/strew-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/package/strew-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/interfaces.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
list(TRANSFORM runtime PREPEND -l REGEX "^[^/]" OUTPUT_VARIABLE pc_dependencies)
if(STREW_CUDA)
  list(PREPEND pc_dependencies -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt)
endif()
list(JOIN pc_dependencies " " pc_dependencies)

function(strew_install_pc pc_name pc_libs)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/strew.pc.in package/${pc_name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package/${pc_name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
strew_install_pc(strew "-L\${libdir} -lstrew")
# Beside a shared library, -lstrew never finds the static one.
strew_install_pc(strew-static "\${libdir}/libstrew.a ${pc_dependencies}")

# Each way for a user's build to take in strew, with this build's compilers and back ends.
include(GNUInstallDirs)

get_directory_property(link_flags LINK_OPTIONS)
list(JOIN link_flags " " link_flags)
get_directory_property(default_kind DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION strew_kind)

function(strew_add_install_test name step)
  add_test(NAME Install.${name} COMMAND ${CMAKE_COMMAND} -DSTEP=${step} ${ARGN}
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name} -DBUILD=${PROJECT_BINARY_DIR}
    -DC=${CMAKE_C_COMPILER} -DCXX=${CMAKE_CXX_COMPILER} "-DLINK_FLAGS=${link_flags}"
    -DCUDA=${STREW_CUDA} -DDEFAULT_KIND=${default_kind} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
    -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  if(step STREQUAL "install")
    set_tests_properties(Install.${name} PROPERTIES FIXTURES_SETUP installed)
  elseif(NOT step STREQUAL "add_subdirectory")
    set_tests_properties(Install.${name} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endfunction()

strew_add_install_test(install install)
strew_add_install_test(find_package.default find_package -DLANGUAGE=C)
foreach(kind static shared)
  foreach(step find_package pkg_config)
    foreach(language C CXX)
      strew_add_install_test(${step}.${kind}.${language} ${step} -DKIND=${kind} -DLANGUAGE=${language})
    endforeach()
  endforeach()
  strew_add_install_test(add_subdirectory.${kind} add_subdirectory -DKIND=${kind})
endforeach()

add_test(NAME Install.exports COMMAND ${CMAKE_COMMAND} -DHEADERS=${PROJECT_SOURCE_DIR}/include/strew
  -DSHARED=$<TARGET_FILE:strew_shared> -DSTATIC=$<TARGET_FILE:strew>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)

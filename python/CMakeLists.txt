find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI applies to a wheel for Python 3.12 or later.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/arguments.cc
  src/call.cc
  src/dlpack.cc
  src/functions.cc
  src/groups.cc
  src/literals.cc
  src/module.cc
  src/numpy.cc
  src/operators.cc
  src/planning.cc
  src/torch.cc)
target_include_directories(_core PRIVATE ../src)
target_link_libraries(_core PRIVATE strew::strew Python::NumPy)
target_compile_definitions(_core PRIVATE STREW_VERSION="${PROJECT_VERSION}")
# Keeps the static libraries' symbols private, which also makes calls to them direct.
target_link_options(_core PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
include(src/xla/xla.cmake)

# All that a wheel needs built.
add_custom_target(python_modules)
add_dependencies(python_modules _core)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION strew COMPONENT python)
else()
  # The build tree holds an importable package: put <build>/python on PYTHONPATH.
  set(package "${CMAKE_CURRENT_BINARY_DIR}/strew")
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/strew"
    strew/*.py strew/*.pyi strew/py.typed)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(MAKE_DIRECTORY "${package}/${folder}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/strew/${source}" "${package}/${source}" SYMBOLIC)
  endforeach()
endif()

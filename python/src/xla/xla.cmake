# The handler behind strew.jax. It needs one header, which jaxlib ships, and links to nothing of XLA's.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import jaxlib; print(jaxlib.__path__[0])"
  OUTPUT_VARIABLE jaxlib_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(_core SYSTEM PRIVATE "${jaxlib_dir}/include")
target_sources(_core PRIVATE src/xla/bindings.cc src/xla/handler.cc src/xla/pool.cc src/xla/request.cc)

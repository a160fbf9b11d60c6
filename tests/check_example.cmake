# Runs PROGRAM, and fails unless PAGE shows just what it prints.
execute_process(COMMAND ${PROGRAM} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
file(READ ${PAGE} page)
string(FIND "${page}" "```text\n${output}```" position)
if(position EQUAL -1)
  message(FATAL_ERROR "${PAGE} has no block with this output:\n${output}")
endif()

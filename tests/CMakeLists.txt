set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB UNIT_SOURCES CONFIGURE_DEPENDS unit/*.c)
foreach(source ${UNIT_SOURCES})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE common)
endforeach()

# Without libFuzzer, each fuzzer is built to run once over the files that it is given.
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${FUZZ_SOURCES})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} $<$<NOT:$<BOOL:${FUZZ}>>:${CMAKE_CURRENT_SOURCE_DIR}/fuzz/replay.c>)
  target_link_libraries(${name} PRIVATE import $<$<BOOL:${FUZZ}>:-fsanitize=fuzzer>)
endforeach()

file(GLOB SIM_SOURCES CONFIGURE_DEPENDS sim/*.c)
add_executable(sim ${SIM_SOURCES})
target_link_libraries(sim PRIVATE common)

add_executable(floor bench/floor.c)
target_link_libraries(floor PRIVATE curl)
add_custom_target(bench DEPENDS floor slurmburst resume suspend resume_fail slurmsync prolog)

add_executable(reference ${PROJECT_SOURCE_DIR}/conf/reference.c)
target_link_libraries(reference PRIVATE common)

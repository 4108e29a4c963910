if(NOT TARGET weir_pipeline)
  return()
endif()
weir_add_test(pipeline_test config_test.cc files_test.cc messages_test.cc time_test.cc)
target_link_libraries(pipeline_test PRIVATE weir::pipeline)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME pipeline_command_test
  COMMAND Python3::Interpreter -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR} -p *_test.py)
set_tests_properties(pipeline_command_test PROPERTIES ENVIRONMENT WEIR=$<TARGET_FILE:weir_command>)

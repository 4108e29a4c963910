weir_add_test(kafka_replay_test replay_test.cc)
target_link_libraries(kafka_replay_test PRIVATE weir::connectors)
target_include_directories(kafka_replay_test SYSTEM PRIVATE ${RDKAFKA_INCLUDE_DIRS})

if(TARGET weir_command)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME kafka_command_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py)
  set_tests_properties(kafka_command_test PROPERTIES ENVIRONMENT WEIR=$<TARGET_FILE:weir_command>)
endif()

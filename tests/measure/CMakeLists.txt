if(TARGET weir_measure)
  weir_add_test(measure_test measure_test.cc)
  target_link_libraries(measure_test PRIVATE weir_measure)
endif()

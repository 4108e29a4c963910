if(WEIR_BUILD_TOOLS)
  weir_add_test(http_test http_test.cc)
  target_link_libraries(http_test PRIVATE weir::connectors)
endif()

weir_add_test(c_api_test c_api_test.cc)
target_link_libraries(c_api_test PRIVATE weir::c)

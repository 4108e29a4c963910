weir_add_test(config_test config_test.cc)
target_compile_definitions(config_test PRIVATE WEIR_DOCS="${PROJECT_SOURCE_DIR}/docs")

if(NOT WEIR_BUILD_TOOLS)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Each file is a test of the command, named after it.
file(GLOB case_files CONFIGURE_DEPENDS *.cases)
foreach(file IN LISTS case_files)
  cmake_path(GET file FILENAME name)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                $<TARGET_FILE:weir_command> ${file})
endforeach()

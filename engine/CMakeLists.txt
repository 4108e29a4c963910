add_subdirectory(bloblang)
add_subdirectory(common)
add_subdirectory(decode)

# Compiles each folder's share of a target as one translation unit. Most of the cost of clang-tidy
# and of an unoptimised build is in the headers, which are then read once a folder, not once a file.
# The price: file-local names must differ within a folder.

function(weir_group_by_folder target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(home ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE)
    # Highway's dispatch includes its source file again for each instruction set.
    if(EXISTS ${source})
      file(STRINGS ${source} includes_itself REGEX "foreach_target\\.h")
      if(NOT includes_itself)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                    PROPERTIES UNITY_GROUP ${group})
      endif()
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

function(weir_group_targets_under directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    weir_group_by_folder(${target})
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    weir_group_targets_under(${child})
  endforeach()
endfunction()

cmake_language(DEFER CALL weir_group_targets_under ${PROJECT_SOURCE_DIR})

# What `cmake --install` and `cpack` deliver.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
set(pkg_config_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS weir EXPORT weir-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weir_c EXPORT weir-c-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(folder aggregators engine scheduler)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}/include/ TYPE INCLUDE)
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
if(WEIR_BUILD_TOOLS)
  install(TARGETS weir_command)
  install(PROGRAMS ${PROJECT_SOURCE_DIR}/tools/spark/weir_spark.py
          DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
  install(TARGETS weir_connectors weir_pipeline EXPORT weir-pipeline-targets)
  install(EXPORT weir-pipeline-targets NAMESPACE weir:: DESTINATION ${package_dir})
  foreach(folder connectors pipeline)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/engine/${folder}/include/ TYPE INCLUDE)
  endforeach()
endif()

# The command writes its own man page and completions.
function(weir_install_printed name destination)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:weir_command>\" ${ARGN}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${destination})
endfunction()

if(WEIR_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  weir_install_printed(weir.1 ${CMAKE_INSTALL_MANDIR}/man1 man)
  weir_install_printed(weir ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  weir_install_printed(_weir ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completion zsh)
  weir_install_printed(weir.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()

# find_package(weir)
install(EXPORT weir-targets NAMESPACE weir:: DESTINATION ${package_dir})
install(EXPORT weir-c-targets NAMESPACE weir:: DESTINATION ${package_dir})
configure_file(weir-config.cmake.in weir-config.cmake @ONLY)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weir-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir})

# pkg-config. Paths are relative to the file, so that the installation can move.
function(weir_install_pkg_config name requires libraries)
  foreach(kind INCLUDEDIR LIBDIR)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${kind}
               BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE ${kind})
  endforeach()
  list(JOIN requires " " requires)
  configure_file(weir.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${pkg_config_dir})
endfunction()

get_target_property(abseil weir LINK_LIBRARIES)
list(FILTER abseil INCLUDE REGEX "^absl::")
list(TRANSFORM abseil REPLACE "::" "_")
weir_install_pkg_config(weir "${abseil};fmt;libhwy;simdjson;tbb;${WEIR_PKG_CONFIG_MODULES}"
                        "-lweir -pthread")
weir_install_pkg_config(weir-c "" "-lweir_c")

# The .deb. Only a C++ program that embeds weir needs the recommended packages.
if(PROJECT_IS_TOP_LEVEL)
  file(READ ${PROJECT_SOURCE_DIR}/tools/packages.txt packages)
  string(REGEX MATCH "# The library\n[^#]*" packages "${packages}")
  string(REGEX MATCHALL "[^\n]*-dev" packages "${packages}")
  list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The weir project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  # Libraries that are loaded on first use, which the scan for shared libraries cannot see.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "ca-certificates, libarchive13, libcurl4, libmicrohttpd12, librdkafka1, libssl3, tzdata")
  set(CPACK_DEBIAN_PACKAGE_SECTION utils)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()

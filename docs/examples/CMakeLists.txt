cmake_minimum_required(VERSION 3.25)
project(weir_examples LANGUAGES C CXX)

# Uses the installed weir, or with -DWEIR_GIT_URL=URL -DWEIR_GIT_TAG=COMMIT builds its own.
if(WEIR_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_GIT_URL} GIT_TAG ${WEIR_GIT_TAG})
  FetchContent_MakeAvailable(weir)
else()
  find_package(weir 0.2 REQUIRED COMPONENTS pipeline)  # the component is only for embed_pipeline
  add_executable(embed_pipeline pipeline.cc)
  target_link_libraries(embed_pipeline PRIVATE weir::pipeline)
endif()

add_executable(embed_cc embed.cc)
target_link_libraries(embed_cc PRIVATE weir::weir)

add_executable(embed_geomean geomean.cc)
target_link_libraries(embed_geomean PRIVATE weir::weir)

add_executable(embed_c embed.c)
target_link_libraries(embed_c PRIVATE weir::c)

target_sources(weir PRIVATE
  dispatcher.cc
  resources.cc
  thread_pool.cc
  ticker.cc
  watermarks.cc
)

# oneTBB's library is not instrumented, so ThreadSanitizer must not see the half of it that is in
# headers either. This file states each hand-off instead. It is optimised so that it inlines
# std::atomic, of which the linker would otherwise pick an instrumented copy.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  set_source_files_properties(thread_pool.cc TARGET_DIRECTORY weir PROPERTIES
    COMPILE_OPTIONS "-fno-sanitize=thread;-O2" COMPILE_DEFINITIONS WEIR_ANNOTATE_HAND_OFFS
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endif()

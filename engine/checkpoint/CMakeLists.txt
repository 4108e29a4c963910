target_sources(weir PRIVATE
  checkpoint.cc
  directory.cc
  header.cc
  sealed.cc
)

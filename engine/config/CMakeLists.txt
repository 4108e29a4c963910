target_sources(weir PRIVATE
  adverity.cc
  job_config.cc
  quantities.cc
  settings.cc
  yaml.cc
)

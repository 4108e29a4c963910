#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/decode/field_path.h"
#include "engine/pipeline/stage.h"

namespace weir::pipeline {

/// All that a config describes.
struct Graph {
  std::vector<std::unique_ptr<Component>> components;
  std::vector<Source*> sources;
  /// Each comes after those that it writes to.
  std::vector<SerialStage*> serial_stages;

  /// The paths that its Bloblang reads from messages.
  std::vector<FieldPath> fields;
  /// Its Bloblang counts calls, so blocks must be processed one at a time.
  bool counts_calls = false;

  std::vector<std::string> warnings;
  std::vector<std::string> input_paths;
  std::vector<std::string> output_paths;
};

}  // namespace weir::pipeline

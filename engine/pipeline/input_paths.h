#pragma once

#include <string>
#include <vector>

#include "engine/pipeline/builder.h"

namespace weir::pipeline {

/// The files that an input's `paths` name or match, each once.
std::vector<std::string> PathsOf(Fields& fields, Builder& builder);

}  // namespace weir::pipeline

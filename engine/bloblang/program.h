#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/bloblang/context.h"
#include "engine/bloblang/nodes.h"
#include "engine/decode/field_path.h"
#include "weir/arena.h"

namespace weir::bloblang {

struct CompileOptions {
  Dialect dialect = Dialect::kPipeline;
  /// Where `import` and `from` look for a file with a relative path.
  std::string directory;
  /// If given, each path that the program reads from a message is added, unless it is there. Its
  /// position is its column in Message::SetCells().
  std::vector<FieldPath>* fields = nullptr;
  /// If given, it is set to the line of a mistake, from 1.
  size_t* mistake_line = nullptr;
};

/// All that the parser makes of one text. Immutable once parsed.
struct Program {
  template <class Kind>
  Kind* Add() {
    return static_cast<Kind*>(nodes.emplace_back(std::make_unique<Kind>()).get());
  }

  Routine main;
  std::map<std::string, Routine, std::less<>> maps;
  /// Builtin::traits of everything that it calls.
  uint8_t traits = 0;

  std::vector<std::unique_ptr<Node>> nodes;
  Arena literals;
};

}  // namespace weir::bloblang

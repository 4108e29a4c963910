#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "engine/bloblang/mapping.h"

namespace weir::pipeline {

/// An interpolated path, which messages cannot move out of the folder that the config spells out
/// before its first expression.
class ConfinedPath {
 public:
  explicit ConfinedPath(bloblang::Interpolation text)
      : text_(std::move(text)), folder_size_(text_.pieces()[0].text.rfind('/') + 1) {}

  bool is_constant() const { return text_.is_constant(); }
  const std::string& constant() const { return text_.pieces()[0].text; }

  /// A string or a failure.
  bloblang::Datum Evaluate(bloblang::Context& context, size_t index) const {
    return text_.Evaluate(context, index);
  }

  /// Whether `path`, which Evaluate() gave, is in its place.
  bool Allows(std::string_view path) const;

 private:
  bloblang::Interpolation text_;
  size_t folder_size_;
};

}  // namespace weir::pipeline

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/decode/field_path.h"
#include "engine/decode/framer.h"
#include "weir/spec.h"

namespace weir {

struct Sniffed {
  /// Null if it takes more text to tell.
  std::unique_ptr<Framer> framer;
  /// What comes before the first event.
  size_t header_bytes = 0;
};

/// Decides how an input is framed, from its name and the start of its padded text. It decides as
/// early as it can, since a live input may send one line and then wait.
absl::StatusOr<Sniffed> Sniff(std::string_view text, bool last, std::string_view name,
                              const InputSpec& spec, std::span<const FieldPath> fields);

}  // namespace weir

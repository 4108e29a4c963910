#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/decode/block.h"
#include "engine/decode/field_path.h"
#include "weir/spec.h"

namespace weir {

struct CsvHeader {
  std::shared_ptr<const Format> format;
  /// Of the header, and of the titles and empty rows above it.
  size_t bytes = 0;
};

/// The column of that name, or else the only one that differs from it in case or surrounding
/// spaces. InvalidArgument, with a list of the columns, if there is none.
absl::StatusOr<size_t> FindColumn(const std::vector<std::string>& header, const FieldPath& field);

/// Finds the header, its separator and the job's columns at the start of a CSV input. Nothing if it
/// takes more text to tell. InvalidArgument if the header lacks one of `fields`.
absl::StatusOr<std::optional<CsvHeader>> FindCsvHeader(std::string_view text, bool last,
                                                       const InputSpec& spec,
                                                       std::span<const FieldPath> fields);

}  // namespace weir

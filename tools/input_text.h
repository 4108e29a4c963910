#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/common/descriptor.h"
#include "weir/files.h"

namespace weir::cli {

/// A descriptor of the caller's own, also for standard input.
absl::StatusOr<Descriptor> OpenInput(const InputFile& file);

/// Reads an input on this thread, and gives it to `take` in pieces as UTF-8 text: unpacked, and
/// converted from `encoding`. It stops early once `enough` says so, and tells whether it read all.
absl::StatusOr<bool> ReadInputText(const InputFile& file, const std::string& encoding,
                                   const std::function<absl::Status(std::string_view)>& take,
                                   const std::function<bool()>& enough = {});

}  // namespace weir::cli

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weir/engine.h"
#include "weir/spec.h"

// A job as people write it. The keys of a config and the flags of `weir group` are one set of
// settings, with the same names and values.

namespace weir {

struct Setting {
  enum class Shape : uint8_t {
    kText,
    /// `true` or `false`. Its flag takes no value.
    kSwitch,
    /// A whole number.
    kCount,
    /// A whole number, perhaps with a unit: `64KiB`.
    kSize,
    /// One of the words in `value`, which has `|` between them.
    kChoice,
    /// Each value adds to a list.
    kList,
    /// A list of `NAME=TEXT`, which a config may also write as a mapping.
    kNamedList,
  };

  std::string_view section;
  std::string_view name;
  Shape shape = Shape::kText;
  /// Stands for the value in help.
  std::string_view value;
  std::string_view help;
  /// Of a count or a size.
  uint64_t least = 0;

  bool is_list() const { return shape == Shape::kList || shape == Shape::kNamedList; }
};

/// Every setting, section by section.
std::span<const Setting> JobSettings();

/// The arguments of Engine::Start() and Engine::NewProducer(), and where each part was written.
class JobConfig {
 public:
  GroupSpec spec;
  InputSpec input;
  EngineOptions options;

  /// Gives a setting its value, or adds one to a list. `origin` is where the text stands, such as
  /// `job.yaml:3:7`. InvalidArgument if there is no such setting, or the text does not suit it.
  absl::Status Set(std::string_view name, std::string_view text, std::string_view origin = {});
  /// Empties a setting that is a list.
  void ClearList(std::string_view name);
  /// Whether Set() has given it a value.
  bool Has(std::string_view name) const { return origins_.contains(name); }

  /// A status from Engine::Start(), led by the origin of the part that it blames, if that has one.
  absl::Status Locate(const absl::Status& status) const;

 private:
  /// For each setting, the origin of each of its values.
  std::map<std::string, std::vector<std::string>, std::less<>> origins_;
};

/// Reads YAML or JSON. A mistake is InvalidArgument, and its message starts with
/// `name:line:column: `.
absl::StatusOr<JobConfig> ParseJobConfig(std::string_view text, std::string_view name = "config");

/// A JSON Schema of what ParseJobConfig() reads, for editors.
std::string JobConfigSchema();

/// `65536`, `64KiB`, `64k`, `1MiB`, `2 GB`. Every unit is a power of 1,024.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);
/// A whole number from `least` to `most`.
absl::StatusOr<uint64_t> ParseCount(std::string_view text, uint64_t least = 0,
                                    uint64_t most = UINT64_MAX);

}  // namespace weir

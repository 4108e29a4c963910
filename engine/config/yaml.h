#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// YAML, and so JSON, as a plain tree in which every node knows where it was written. All failures
// are InvalidArgument, with a message that starts with `name:line:column: `.

namespace weir {

struct YamlMember;

struct YamlNode {
  enum class Type : uint8_t { kScalar, kList, kMap };

  Type type = Type::kScalar;
  /// A scalar without quotes, `|`, `>` or `!!str`: only such a one can be null, a boolean or a
  /// number.
  bool plain = false;
  /// `name:line:column`.
  std::string origin;

  std::string text;
  std::vector<YamlNode> items;
  /// In the order written, and no key twice.
  std::vector<YamlMember> members;

  bool is_scalar() const { return type == Type::kScalar; }
  bool is_list() const { return type == Type::kList; }
  bool is_map() const { return type == Type::kMap; }
  /// Nothing, `~` or `null`.
  bool is_null() const;

  /// The value of a map's key, or null if there is none.
  const YamlNode* Find(std::string_view key) const;

  /// A mistake at this node.
  absl::Status Error(std::string_view message) const;

  /// Fails unless this is a map whose keys are all `known`, and offers the nearest one.
  absl::Status CheckKeys(std::span<const std::string> known) const;

  /// The text of a scalar that is not null. `what` names the node in a message.
  absl::StatusOr<std::string> AsText(std::string_view what) const;
};

struct YamlMember {
  /// A scalar.
  YamlNode key;
  YamlNode value;
};

/// Reads one document; an empty one is null. Aliases and merge keys (`<<`) are expanded. The text
/// may have kMaxSourceBytes and a depth of kMaxSourceDepth, and aliases may add as much again.
absl::StatusOr<YamlNode> ParseYaml(std::string_view text, std::string_view name);

}  // namespace weir

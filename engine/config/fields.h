#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "engine/config/yaml.h"

// Reading a pipeline's config. A mistake is noted and reading goes on with a default, so that one
// run reports them all.

namespace weir {

class Mistakes {
 public:
  /// `source` is the config's text, and outlives this.
  explicit Mistakes(std::string_view source) : source_(source) {}

  void Add(const YamlNode& node, std::string_view message) { AddInside(node, 0, message); }
  /// At `line`, from 1, of the text of a scalar.
  void AddInside(const YamlNode& node, size_t line, std::string_view message);
  /// `message` starts with its own place, which is near `node`.
  void AddPlaced(const YamlNode& node, std::string message);

  size_t size() const { return found_.size(); }
  /// OK, or InvalidArgument with the first mistakes in the order of their lines.
  absl::Status status() const;

 private:
  std::string_view source_;
  std::vector<std::pair<size_t, std::string>> found_;
};

/// The fields of a map, which may also be null. When it goes, a key that nobody has asked for is a
/// mistake. A field that is null counts as absent.
class Fields {
 public:
  /// `owner` names the map in messages.
  Fields(const YamlNode& node, std::string_view owner, Mistakes& mistakes);
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;
  ~Fields();

  const YamlNode& node() const { return node_; }
  const YamlNode* Find(std::string_view key);
  /// A null node, at the map's place, if the field is absent.
  const YamlNode& operator[](std::string_view key);
  /// The same, where absence is a mistake.
  const YamlNode& Required(std::string_view key);
  /// For fields that cannot affect messages in weir.
  void Accept(std::initializer_list<std::string_view> keys);

  std::string Text(std::string_view key, std::string_view otherwise = "");
  bool Flag(std::string_view key, bool otherwise = false);
  int64_t Integer(std::string_view key, int64_t otherwise, int64_t least = 0,
                  int64_t most = INT64_MAX);
  /// Go's spelling. Zero if the field is empty.
  absl::Duration Duration(std::string_view key, std::string_view otherwise = "");
  /// The position of its text among `choices`. Without `otherwise`, it is required.
  size_t Choice(std::string_view key, std::span<const std::string_view> choices,
                std::optional<size_t> otherwise = {});

  void Refuse(std::string_view key, std::string_view message);

 private:
  const YamlNode& node_;
  const YamlNode absent_;
  std::string owner_;
  Mistakes& mistakes_;
  std::vector<std::string> known_;
};

/// Empty for null.
std::string TextOf(const YamlNode& node, Mistakes& mistakes);
int64_t IntegerOf(const YamlNode& node, Mistakes& mistakes, int64_t least, int64_t most);
/// Empty for null.
std::span<const YamlNode> ItemsOf(const YamlNode& node, Mistakes& mistakes);
size_t ChoiceOf(const YamlNode& node, std::string_view text,
                std::span<const std::string_view> choices, Mistakes& mistakes);

/// Replaces `${NAME}` and `${NAME:default}` in the text of a config called `name`.
absl::StatusOr<std::string> ExpandVariables(
    std::string_view text, std::string_view name,
    const std::function<std::optional<std::string>(const std::string&)>& variable);

}  // namespace weir

#include "engine/config/job_config.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/config/yaml.h"
#include "weir/config.h"

namespace weir {
namespace {

using Shape = Setting::Shape;

// Tells an editor where the schema is.
constexpr std::string_view kSchemaKey = "$schema";

absl::Status SetFrom(const YamlNode& node, const Setting& setting, std::string_view prefix,
                     JobConfig& config) {
  WEIR_ASSIGN_OR_RETURN(const std::string text, node.AsText(setting.name));
  const absl::Status status = config.Set(setting.name, Concat(prefix, text), node.origin);
  return status.ok() ? status : node.Error(Concat(setting.name, ": ", status.message()));
}

std::string JsonString(std::string_view text) {
  ByteBuffer json;
  AppendJsonString(text, json);
  return std::string(json.view());
}

// The members of a setting's schema that say which values it takes.
std::string ValueSchema(const Setting& setting) {
  const std::string text = R"({"type": ["string", "number", "boolean"]})";
  switch (setting.shape) {
    case Shape::kText:
      return R"("type": "string", "minLength": 1)";
    case Shape::kSwitch:
      return R"("type": "boolean")";
    case Shape::kCount:
      return Concat(R"("type": "integer", "minimum": )", setting.least);
    case Shape::kSize:
      return Concat(R"("type": ["integer", "string"], "minimum": )", setting.least);
    case Shape::kChoice:
      return Concat(R"("enum": [")",
                    absl::StrJoin(absl::StrSplit(Absl(setting.value), '|'), R"(", ")"), R"("])");
    case Shape::kList:
      return Concat(R"("type": ["string", "number", "array"], "items": )", text);
    case Shape::kNamedList:
      return Concat(R"("type": ["string", "array", "object"], "items": {"type": "string"}, )",
                    R"("additionalProperties": )", text);
  }
  return "";
}

}  // namespace

absl::Status ReadSetting(const YamlNode& node, const Setting& setting, JobConfig& config) {
  if (node.is_list() && setting.is_list()) {
    for (const YamlNode& item : node.items) {
      WEIR_RETURN_IF_ERROR(SetFrom(item, setting, "", config));
    }
    return absl::OkStatus();
  }
  if (node.is_map() && setting.shape == Shape::kNamedList) {
    for (const YamlMember& member : node.members) {
      WEIR_RETURN_IF_ERROR(SetFrom(member.value, setting, member.key.text + "=", config));
    }
    return absl::OkStatus();
  }
  return SetFrom(node, setting, "", config);
}

absl::StatusOr<JobConfig> ParseJobConfig(std::string_view text, std::string_view name) {
  WEIR_ASSIGN_OR_RETURN(const YamlNode root, ParseYaml(text, name));
  std::vector<std::string> keys = {std::string(kSchemaKey)};
  for (const Setting& setting : JobSettings()) keys.emplace_back(setting.name);
  WEIR_RETURN_IF_ERROR(root.CheckKeys(keys));

  JobConfig config;
  for (const YamlMember& member : root.members) {
    for (const Setting& setting : JobSettings()) {
      if (setting.name == member.key.text)
        WEIR_RETURN_IF_ERROR(ReadSetting(member.value, setting, config));
    }
  }
  return config;
}

std::string JobConfigSchema() {
  std::string schema = R"({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "A weir job",
  "type": "object",
  "additionalProperties": false,
  "properties": {
    "$schema": {"type": "string"})";
  for (const Setting& setting : JobSettings()) {
    schema += Concat(",\n    ", JsonString(setting.name),
                     ": {\n      \"description\": ", JsonString(setting.help), ",\n      ",
                     ValueSchema(setting), "\n    }");
  }
  return schema + "\n  }\n}\n";
}

}  // namespace weir

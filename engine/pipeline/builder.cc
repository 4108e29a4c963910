#include "engine/pipeline/builder.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/builtins.h"
#include "engine/common/advice.h"
#include "engine/common/text.h"

namespace weir::pipeline {
namespace {

constexpr std::array<std::string_view, 3> kSectionNames{"input", "processor", "output"};
// Aliases and resources can multiply a short config.
constexpr size_t kMostComponents = 100'000;

const YamlNode& ListUnder(const YamlNode& component) {
  static const YamlNode none{.plain = true};
  const YamlNode* const list = component.is_map() ? component.Find("processors") : nullptr;
  return list == nullptr ? none : *list;
}

// `{name: {}}`, at the place of `root`.
YamlNode Implied(const YamlNode& root, std::string_view name) {
  const YamlNode key{.origin = root.origin, .text = std::string(name)};
  return {.type = YamlNode::Type::kMap,
          .origin = root.origin,
          .members = {{key, {.plain = true, .origin = root.origin}}}};
}

std::vector<ProcessorKind> AllProcessors() {
  std::vector<ProcessorKind> all;
  for (const auto table : {GroupingProcessors(), MappingProcessors(), PackingProcessors()}) {
    all.insert(all.end(), table.begin(), table.end());
  }
  all.push_back({"aggregate", AddAggregate});
  return all;
}

}  // namespace

size_t LogLevelOf(Fields& fields, Mistakes& mistakes) {
  return ChoiceOf(fields["level"], absl::AsciiStrToUpper(fields.Text("level", "INFO")), kLogLevels,
                  mistakes);
}

void Builder::Build(const YamlNode& root) {
  Fields fields(root, "a pipeline's config", mistakes_);
  ReadGeneralSettings(fields);
  CollectResources(fields["input_resources"], Section::kInput);
  CollectResources(fields["processor_resources"], Section::kProcessor);
  CollectResources(fields["output_resources"], Section::kOutput);

  const YamlNode* const output = fields.Find("output");
  Stage* next = output == nullptr ? OutputOf(Implied(root, "stdout")) : OutputOf(*output);
  Fields pipeline(fields["pipeline"], "pipeline", mistakes_);
  pipeline.Integer("threads", -1, -1);
  next = BufferOf(fields["buffer"], ChainOf(pipeline["processors"], next));
  const YamlNode* const input = fields.Find("input");
  input == nullptr ? InputOf(Implied(root, "stdin"), {next}) : InputOf(*input, {next});
  CheckUnusedResources();
}

void Builder::ReadGeneralSettings(Fields& root) {
  Fields logger(root["logger"], "logger", mistakes_);
  log_level_ = LogLevelOf(logger, mistakes_);
  const auto note_unused = [&](Fields& fields, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (const YamlNode* const node = fields.Find(key)) {
        graph_.warnings.push_back(Concat(node->origin, ": weir does not act on ", key));
      }
    }
  };
  note_unused(logger, {"format", "add_timestamp", "static_fields", "file", "level_name",
                       "timestamp_name", "message_name"});
  note_unused(root, {"http", "metrics", "tracer", "shutdown_delay", "shutdown_timeout", "tests"});
  for (const std::string_view key : {"cache_resources", "rate_limit_resources"}) {
    if (!ItemsOf(root[key], mistakes_).empty())
      root.Refuse(key, "weir has no caches or rate limits");
  }
  Fields errors(root["error_handling"], "error_handling", mistakes_);
  if (errors.Flag("strict"))
    errors.Refuse("strict", "weir lacks it; use try, with reject_errored as the output");
}

void Builder::CollectResources(const YamlNode& list, Section section) {
  for (const YamlNode& item : ItemsOf(list, mistakes_)) {
    const YamlNode* const label = item.is_map() ? item.Find("label") : nullptr;
    if (label == nullptr || TextOf(*label, mistakes_).empty()) {
      mistakes_.Add(item, "a resource needs a label");
    } else if (!resources_[static_cast<size_t>(section)]
                    .try_emplace(label->text, Resource{&item})
                    .second) {
      mistakes_.Add(*label, Concat("the label ", Quoted(label->text), " is used twice"));
    }
  }
}

// They are built into a graph that is thrown away.
void Builder::CheckUnusedResources() {
  Graph unused;
  Builder builder(unused, mistakes_, directory_);
  builder.resources_ = resources_;
  for (size_t section = 0; section < resources_.size(); ++section) {
    for (const auto& [label, resource] : builder.resources_[section]) {
      if (resource.used) continue;
      const YamlNode list{.type = YamlNode::Type::kList, .items = {*resource.node}};
      if (static_cast<Section>(section) == Section::kInput) builder.InputOf(*resource.node, {});
      if (static_cast<Section>(section) == Section::kProcessor) builder.ChainOf(list, nullptr);
      if (static_cast<Section>(section) == Section::kOutput) builder.OutputOf(*resource.node);
    }
  }
}

const YamlMember* Builder::KindOf(const YamlNode& node, Section section) {
  if (graph_.components.size() > kMostComponents) {
    if (mistakes_.size() == 0) mistakes_.Add(node, "the config makes more than 100,000 components");
    return nullptr;
  }
  const std::string_view what = kSectionNames[static_cast<size_t>(section)];
  const YamlMember* kind = nullptr;
  for (const YamlMember& member : node.members) {
    const std::string& key = member.key.text;
    if (key == "label" || (key == "processors" && section != Section::kProcessor)) continue;
    if (kind != nullptr) {
      mistakes_.Add(member.key, Concat("this ", what, " is already a ", Quoted(kind->key.text),
                                       ", so ", Quoted(key), " is out of place"));
    } else {
      kind = &member;
    }
  }
  if (kind == nullptr)
    mistakes_.Add(node, Concat("expected the name of the ", what, ", with its settings under it"));
  return kind;
}

template <class Kind>
const Kind* Builder::FindKind(const YamlMember& member, std::span<const Kind> kinds,
                              std::string_view what) {
  const auto found = std::ranges::find(kinds, member.key.text, &Kind::name);
  if (found != kinds.end()) return &*found;
  std::vector<std::string> names{"resource"};
  for (const Kind& kind : kinds) names.emplace_back(kind.name);
  std::ranges::sort(names);
  const std::string advice = DidYouMean(member.key.text, names);
  mistakes_.Add(member.key,
                Concat("weir has no ", what, " ", Quoted(member.key.text),
                       advice.empty() ? "; it has " + absl::StrJoin(names, ", ") : advice));
  return nullptr;
}

void Builder::UseResource(const YamlNode& label, Section section,
                          const std::function<void(Resource&)>& build) {
  std::map<std::string, Resource>& resources = resources_[static_cast<size_t>(section)];
  const auto found = resources.find(TextOf(label, mistakes_));
  if (found == resources.end()) {
    std::vector<std::string> labels;
    labels.reserve(resources.size());
    for (const auto& known : resources) labels.push_back(known.first);
    return mistakes_.Add(label, Concat("no ", kSectionNames[static_cast<size_t>(section)],
                                       " resource has the label ", Quoted(label.text),
                                       DidYouMean(label.text, labels)));
  }
  Resource& resource = found->second;
  constexpr size_t kDeepestResource = 16;
  if (resource.being_built) return mistakes_.Add(label, "this resource refers to itself");
  if (resource_depth_ == kDeepestResource)
    return mistakes_.Add(label, "resources refer to others more than 16 deep");
  resource.being_built = true;
  ++resource_depth_;
  build(resource);
  --resource_depth_;
  resource.being_built = false;
  resource.used = true;
}

const Processor* Builder::ProcessorOf(const YamlNode& node, const Onward& onward) {
  const YamlMember* const member = KindOf(node, Section::kProcessor);
  const Processor* processor = nullptr;
  if (member == nullptr) return processor;
  if (member->key.text == "resource") {
    UseResource(member->value, Section::kProcessor, [&](Resource& resource) {
      const size_t stages = graph_.serial_stages.size();
      processor =
          resource.processor != nullptr ? resource.processor : ProcessorOf(*resource.node, onward);
      // One that holds messages is made anew for each place, since they go on from there.
      if (graph_.serial_stages.size() == stages) resource.processor = processor;
    });
    return processor;
  }
  static const std::vector<ProcessorKind> kinds = AllProcessors();
  const auto* const kind = FindKind<ProcessorKind>(*member, kinds, "processor");
  return kind == nullptr ? nullptr : kind->make({*this, kind->name, member->value, onward});
}

// From the last to the first, since a stage is added after those that it writes to.
Processors Builder::ProcessorsOf(const YamlNode& list, const Onward& onward) {
  const std::span<const YamlNode> items = ItemsOf(list, mistakes_);
  Processors processors(items.size());
  for (size_t at = items.size(); at-- > 0;) {
    const auto rest = [&] {
      const auto later = std::span(processors).subspan(at + 1);
      return AddProcessing(*this, {later.begin(), later.end()}, onward());
    };
    processors[at] = ProcessorOf(items[at], onward ? Onward(rest) : Onward());
  }
  return processors;
}

Stage* Builder::ChainOf(const YamlNode& list, Stage* next) {
  return AddProcessing(*this, ProcessorsOf(list, [next] { return next; }), next);
}

Stage* Builder::OutputOf(const YamlNode& node) {
  const YamlMember* const member = KindOf(node, Section::kOutput);
  Stage* output = nullptr;
  if (member != nullptr && member->key.text == "resource") {
    UseResource(member->value, Section::kOutput, [&](Resource& resource) {
      if (!resource.used) resource.output = OutputOf(*resource.node);
      output = resource.output;
    });
  } else if (const auto* const kind =
                 member == nullptr ? nullptr : FindKind(*member, Outputs(), "output")) {
    output = kind->make({*this, kind->name, member->value});
  }
  return ChainOf(ListUnder(node), output);
}

void Builder::InputOf(const YamlNode& node, Route route) {
  route.next = ChainOf(ListUnder(node), route.next);
  const YamlMember* const member = KindOf(node, Section::kInput);
  if (member == nullptr) return;
  if (member->key.text == "resource") {
    UseResource(member->value, Section::kInput, [&](const Resource& resource) {
      if (resource.used)
        return mistakes_.Add(member->value, "an input resource can be used only once");
      InputOf(*resource.node, route);
    });
  } else if (const InputKind* const kind = FindKind(*member, Inputs(), "input")) {
    kind->make({*this, kind->name, member->value}, route);
  }
}

Stage* Builder::BufferOf(const YamlNode& node, Stage* next) {
  Fields fields(node, "buffer", mistakes_);
  fields.Accept({"none"});
  const YamlNode* const window = fields.Find("system_window");
  return window == nullptr ? next : AddSystemWindow({*this, "system_window", *window}, next);
}

template <class Compiled>
Compiled Builder::Compile(const YamlNode& node, const std::string& text) {
  size_t line = 0;
  absl::StatusOr<Compiled> compiled = Compiled::Compile(
      text, {.directory = directory_, .fields = &graph_.fields, .mistake_line = &line});
  if (!compiled.ok()) {
    mistakes_.AddInside(node, line, Std(compiled.status().message()));
    return *Compiled::Compile("null");
  }
  if ((compiled->program().traits & bloblang::Builtin::kStateful) != 0) graph_.counts_calls = true;
  return *std::move(compiled);
}

bloblang::Mapping Builder::MappingOf(const YamlNode& node, std::string_view otherwise) {
  return Compile<bloblang::Mapping>(
      node, node.is_null() ? std::string(otherwise) : TextOf(node, mistakes_));
}

bloblang::Interpolation Builder::InterpolationOf(const YamlNode& node) {
  return Compile<bloblang::Interpolation>(node, TextOf(node, mistakes_));
}

Check Builder::CheckOf(const YamlNode& node) {
  if (TextOf(node, mistakes_).empty()) return {};
  return {MappingOf(node), Concat(node.origin, ": a check failed, and counts as false")};
}

}  // namespace weir::pipeline

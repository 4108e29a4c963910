#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/bloblang/mapping.h"
#include "engine/config/fields.h"
#include "engine/pipeline/graph.h"
#include "engine/pipeline/stage.h"
#include "engine/pipeline/work.h"

// From a config to a graph. To add a component, write a class whose constructor reads its settings,
// and add a row to the table of the file that it belongs in.

namespace weir::pipeline {

class Builder;

/// Of a broker.
inline constexpr size_t kMostCopies = 1024;

/// Adds a stage that does what is left to do after some processor: the way of the messages that
/// it makes later, outside any batch. Empty in places from which there is no such way.
using Onward = std::function<Stage*()>;

/// The value under a component's name, and what makes components.
struct Settings {
  /// Its fields, for as long as the result lives.
  Fields fields() const;

  Builder& builder;
  std::string_view name;
  const YamlNode& node;
  /// Of a processor, while it is being made.
  Onward onward;
};

/// Where an input's messages go.
struct Route {
  Stage* next = nullptr;
  /// See Source::batchers.
  std::vector<SerialStage*> batchers;
};

template <class Make>
struct ComponentKind {
  std::string_view name;
  Make* make;
};
using ProcessorKind = ComponentKind<const Processor*(const Settings&)>;
using OutputKind = ComponentKind<Stage*(const Settings&)>;
using InputKind = ComponentKind<void(const Settings&, const Route&)>;

/// A `check` field. One that is empty always holds.
class Check {
 public:
  Check() = default;
  Check(bloblang::Mapping mapping, std::string place)
      : mapping_(std::move(mapping)),
        place_(std::move(place)),
        warnings_(std::make_shared<WarningBudget>()) {}

  bool empty() const { return !mapping_; }

  /// A boolean, or a failure that lasts until the next evaluation.
  Datum Evaluate(Work& work, bloblang::Context& context, size_t index) const {
    if (!mapping_) return Datum::Bool(true);
    work.Tidy();
    return mapping_->Check(context, index);
  }

  /// A failure is logged, and counts as false.
  bool Holds(Work& work, bloblang::Context& context, size_t index) const {
    const Datum result = Evaluate(work, context, index);
    if (result.failed()) warnings_->Warn(work, place_, result.text());
    return result.is_true();
  }

 private:
  std::optional<bloblang::Mapping> mapping_;
  std::string place_;
  std::shared_ptr<const WarningBudget> warnings_;
};

class Builder {
 public:
  /// Fills `graph`. Imports are relative to `directory`.
  Builder(Graph& graph, Mistakes& mistakes, std::string directory)
      : graph_(graph), mistakes_(mistakes), directory_(std::move(directory)) {}

  void Build(const YamlNode& root);

  Graph& graph() { return graph_; }
  Mistakes& mistakes() { return mistakes_; }
  /// Further copies of a wrong component would only repeat its mistakes.
  bool wants_copies() const { return mistakes_.size() == 0; }
  /// The least level that the `log` processor shows, as a position in kLogLevels.
  size_t log_level() const { return log_level_; }

  template <class Kind, class... Arguments>
  Kind* Add(Arguments&&... arguments) {
    auto component = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
    Kind* const added = component.get();
    graph_.components.push_back(std::move(component));
    if constexpr (std::is_base_of_v<SerialStage, Kind>) {
      added->index = graph_.serial_stages.size();
      graph_.serial_stages.push_back(added);
    }
    return added;
  }

  /// The graph's only component of this kind.
  template <class Kind>
  Kind* Shared() {
    for (SerialStage* const stage : graph_.serial_stages) {
      if (auto* const found = dynamic_cast<Kind*>(stage)) return found;
    }
    return Add<Kind>();
  }

  // After a mistake, each of these gives something harmless.

  bloblang::Mapping MappingOf(const YamlNode& node, std::string_view otherwise = "");
  bloblang::Interpolation InterpolationOf(const YamlNode& node);
  Check CheckOf(const YamlNode& node);

  /// `onward` is what follows the whole list.
  Processors ProcessorsOf(const YamlNode& list, const Onward& onward = {});
  /// The stage that runs a list, and then writes to `next`.
  Stage* ChainOf(const YamlNode& list, Stage* next);
  Stage* OutputOf(const YamlNode& node);
  void InputOf(const YamlNode& node, Route route);

 private:
  enum class Section : uint8_t { kInput, kProcessor, kOutput };
  struct Resource {
    const YamlNode* node = nullptr;
    bool used = false;
    bool being_built = false;
    Stage* output = nullptr;
    const Processor* processor = nullptr;
  };

  void ReadGeneralSettings(Fields& root);
  void CollectResources(const YamlNode& list, Section section);
  void CheckUnusedResources();
  Stage* BufferOf(const YamlNode& node, Stage* next);
  const Processor* ProcessorOf(const YamlNode& node, const Onward& onward);
  /// The one member of a component's map that names its kind. Null after a mistake.
  const YamlMember* KindOf(const YamlNode& node, Section section);
  /// Calls `build` for the resource that `label` names, unless that is a mistake.
  void UseResource(const YamlNode& label, Section section,
                   const std::function<void(Resource&)>& build);
  template <class Kind>
  const Kind* FindKind(const YamlMember& member, std::span<const Kind> kinds,
                       std::string_view what);
  template <class Compiled>
  Compiled Compile(const YamlNode& node, const std::string& text);

  Graph& graph_;
  Mistakes& mistakes_;
  std::string directory_;
  size_t log_level_ = 0;
  std::array<std::map<std::string, Resource>, 3> resources_;
  size_t resource_depth_ = 0;
};

inline Fields Settings::fields() const { return {node, name, builder.mistakes()}; }

inline constexpr std::array<std::string_view, 9> kLogLevels{
    "ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF", "NONE"};
/// A position in kLogLevels; INFO by default.
size_t LogLevelOf(Fields& fields, Mistakes& mistakes);

/// For the tables.
template <class Kind>
const Processor* MakeProcessor(const Settings& settings) {
  return settings.builder.Add<Kind>(settings);
}
template <class Kind>
Stage* MakeOutput(const Settings& settings) {
  return settings.builder.Add<Kind>(settings);
}

std::span<const ProcessorKind> GroupingProcessors();
std::span<const ProcessorKind> MappingProcessors();
std::span<const ProcessorKind> PackingProcessors();
std::span<const OutputKind> Outputs();
std::span<const InputKind> Inputs();

/// Runs `processors`, and writes each batch that they make, or with `merges` all as one, to `next`.
Stage* AddProcessing(Builder& builder, Processors processors, Stage* next, bool merges = false);
/// Null if the policy has no trigger. With `by_source`, it applies to each Trace::source by itself.
SerialStage* AddBatcher(Builder& builder, const YamlNode& policy, Stage* next,
                        bool by_source = false);
SerialStage* AddCountBatcher(Builder& builder, size_t count, Stage* next);
/// A stage that applies the policy, or else `next`.
Stage* WithBatching(Builder& builder, const YamlNode& policy, Stage* next);
Stage* AddSystemWindow(const Settings& settings, Stage* next);
const Processor* AddAggregate(const Settings& settings);
const Processor* AddMapping(Builder& builder, const YamlNode& text);
Stage* AddFileOutput(const Settings& settings);
Stage* AddStandardOutput(const Settings& settings);
Stage* AddPubSubOutput(const Settings& settings);
Stage* AddKafkaOutput(const Settings& settings);
void AddFranzInput(const Settings& settings, const Route& route);
void AddRedpandaInput(const Settings& settings, const Route& route);

}  // namespace weir::pipeline

// Processors that divide a batch.

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"

namespace weir::pipeline {
namespace {

// Calls `on_group` with the messages of each group that has any, in the order of the groups.
// Each message's `groups` entry is below `count`.
template <class OnGroup>
void ForEachGroup(Batch batch, std::span<const size_t> groups, size_t count, Work& work,
                  OnGroup on_group) {
  absl::InlinedVector<size_t, 16> starts(count + 1);
  for (const size_t group : groups) ++starts[group + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Work::Scratch sorted(work);
  sorted->Add(batch);
  for (size_t at = 0; at < batch.size(); ++at) sorted->all()[starts[groups[at]]++] = batch[at];
  for (size_t group = 0, begin = 0; group < count; begin = starts[group++]) {
    if (starts[group] > begin) on_group(group, sorted->all().subspan(begin, starts[group] - begin));
  }
}

class GroupBy final : public Processor {
 public:
  explicit GroupBy(const Settings& settings) {
    Builder& builder = settings.builder;
    for (const YamlNode& item : ItemsOf(settings.node, builder.mistakes())) {
      Fields fields(item, "a group", builder.mistakes());
      checks_.push_back(builder.CheckOf(fields.Required("check")));
      if (checks_.back().empty() && fields.Find("check") != nullptr)
        fields.Refuse("check", "it is empty");
      processors_.push_back(builder.ProcessorsOf(fields["processors"], settings.onward));
    }
    processors_.emplace_back();
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    bloblang::Context& context = work.ContextFor(batch);
    const auto group_of = [&](size_t at) {
      size_t group = 0;
      while (group < checks_.size() && !checks_[group].Holds(work, context, at)) ++group;
      return group;
    };
    if (batch.size() == 1) return RunProcessors(processors_[group_of(0)], batch, work, out);
    std::vector<size_t> groups(batch.size());
    for (size_t at = 0; at < batch.size(); ++at) groups[at] = group_of(at);
    ForEachGroup(batch, groups, processors_.size(), work, [&](size_t group, Batch members) {
      RunProcessors(processors_[group], members, work, out);
    });
  }

 private:
  std::vector<Check> checks_;
  // With an empty list at the end, for the messages that match nothing.
  std::vector<Processors> processors_;
};

class GroupByValue final : public Processor {
 public:
  explicit GroupByValue(const Settings& settings)
      : value_(settings.builder.InterpolationOf(settings.fields().Required("value"))) {}

  void Process(Batch batch, Work& work, Batches& out) const override {
    bloblang::Context& context = work.ContextFor(batch);
    const auto key_of = [&](size_t at) {
      const Datum key = value_.Evaluate(context, at);
      if (key.failed()) work.Flag(batch[at], key.text());
      return Absl(key.failed() ? "" : key.text());
    };
    if (batch.size() == 1) {
      key_of(0);
      return out.AddBatch(batch);
    }
    absl::flat_hash_map<absl::string_view, size_t> known;
    std::vector<size_t> groups(batch.size());
    for (size_t at = 0; at < batch.size(); ++at)
      groups[at] = known.try_emplace(key_of(at), known.size()).first->second;
    ForEachGroup(batch, groups, known.size(), work,
                 [&](size_t, Batch members) { out.AddBatch(members); });
  }

 private:
  const bloblang::Interpolation value_;
};

class SwitchProcessor final : public Processor {
 public:
  explicit SwitchProcessor(const Settings& settings) {
    Builder& builder = settings.builder;
    for (const YamlNode& item : ItemsOf(settings.node, builder.mistakes())) {
      Fields fields(item, "a case", builder.mistakes());
      Case& each = cases_.emplace_back(Case{.check = builder.CheckOf(fields["check"]),
                                            .falls_through = fields.Flag("fallthrough"),
                                            .continues = fields.Flag("continue")});
      const bool leaves = !each.falls_through && !each.continues;
      each.processors =
          builder.ProcessorsOf(fields["processors"], leaves ? settings.onward : Onward());
    }
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    const Work::Scratch untested(work);
    const Work::Scratch entering(work);
    const Work::Scratch results(work);
    // An outer switch may be using the positions.
    absl::InlinedVector<size_t, 4> outer_positions;
    for (Message& message : batch) {
      outer_positions.push_back(std::exchange(message.trace.position, outer_positions.size()));
      untested->Add(message);
    }
    for (const Case& each : cases_) {
      Test(each.check, *untested, *entering, out, work);
      results->Clear();
      RunProcessors(each.processors, InOrder(entering->all()), work, *results);
      entering->Clear();
      Batches& onward = each.falls_through ? *entering : (each.continues ? *untested : out);
      onward.Add(results->all());
    }
    out.Add(entering->all());
    out.Add(untested->all());
    for (Message& message : InOrder(out.open_batch()))
      message.trace.position = outer_positions[message.trace.position];
    out.EndBatch();
  }

 private:
  struct Case {
    Check check;
    Processors processors;
    bool falls_through;
    bool continues;
  };

  static Batch InOrder(Batch batch) {
    const auto position = [](const Message& message) { return message.trace.position; };
    if (!std::ranges::is_sorted(batch, {}, position)) std::ranges::stable_sort(batch, {}, position);
    return batch;
  }

  static void Test(const Check& check, Batches& untested, Batches& passed, Batches& failed,
                   Work& work) {
    const Work::Scratch rest(work);
    const Batch batch = InOrder(untested.all());
    bloblang::Context& context = work.ContextFor(batch);
    for (size_t at = 0; at < batch.size(); ++at) {
      const Datum holds = check.Evaluate(work, context, at);
      if (holds.failed()) work.Flag(batch[at], holds.text());
      (holds.failed() ? failed : (holds.as_bool() ? passed : *rest)).Add(batch[at]);
    }
    std::swap(untested, *rest);
  }

  std::vector<Case> cases_;
};

class SplitBatch final : public Processor {
 public:
  explicit SplitBatch(const Settings& settings) {
    Fields fields = settings.fields();
    most_messages_ = static_cast<size_t>(fields.Integer("size", 1));
    most_bytes_ = static_cast<size_t>(fields.Integer("byte_size", 0));
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    size_t bytes = 0;
    for (Message& message : batch) {
      const size_t size = most_bytes_ == 0 ? 0 : message.Text(work.arena()).size();
      if (out.open_batch().size() == most_messages_ && most_messages_ > 0) out.EndBatch();
      if (bytes + size > most_bytes_) out.EndBatch();
      bytes = (out.open_batch().empty() ? 0 : bytes) + size;
      out.Add(message);
    }
    out.EndBatch();
  }

 private:
  size_t most_messages_;
  size_t most_bytes_;
};

class SelectParts final : public Processor {
 public:
  explicit SelectParts(const Settings& settings) {
    Mistakes& mistakes = settings.builder.mistakes();
    Fields fields = settings.fields();
    for (const YamlNode& part : ItemsOf(fields["parts"], mistakes)) {
      parts_.push_back(IntegerOf(part, mistakes, INT32_MIN, INT32_MAX));
    }
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    for (const int64_t part : parts_) {
      const size_t at = static_cast<size_t>(part) + (part < 0 ? batch.size() : 0);
      if (at < batch.size()) out.Add(batch[at]);
    }
    work.tally.filtered += batch.size() - std::min(batch.size(), out.open_batch().size());
    out.EndBatch();
  }

 private:
  std::vector<int64_t> parts_;
};

constexpr auto kGroupingProcessors = std::to_array<ProcessorKind>({
    {"group_by", MakeProcessor<GroupBy>},
    {"group_by_value", MakeProcessor<GroupByValue>},
    {"switch", MakeProcessor<SwitchProcessor>},
    {"split", MakeProcessor<SplitBatch>},
    {"select_parts", MakeProcessor<SelectParts>},
});

}  // namespace

std::span<const ProcessorKind> GroupingProcessors() { return kGroupingProcessors; }

}  // namespace weir::pipeline

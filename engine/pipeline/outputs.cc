// Outputs that only route messages to others, or refuse them.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"

namespace weir::pipeline {
namespace {

class SwitchOutput final : public Stage {
 public:
  explicit SwitchOutput(const Settings& settings) {
    Builder& builder = settings.builder;
    Fields fields = settings.fields();
    is_strict_ = fields.Flag("strict_mode");
    fields.Flag("retry_until_success");
    for (const YamlNode& item : ItemsOf(fields["cases"], builder.mistakes())) {
      Fields each(item, "a case", builder.mistakes());
      const YamlNode& output = each.Required("output");
      cases_.push_back({builder.CheckOf(each["check"]),
                        output.is_null() ? nullptr : builder.OutputOf(output),
                        each.Flag("continue")});
    }
    if (cases_.size() < 2) fields.Refuse("cases", "a switch needs at least two");
  }

  void Write(Batch batch, Work& work) override {
    // Each case that a message goes to, and the message.
    absl::InlinedVector<std::pair<size_t, size_t>, 4> routes;
    size_t unmatched = 0;
    bloblang::Context& context = work.ContextFor(batch);
    for (size_t at = 0; at < batch.size(); ++at) {
      const size_t before = routes.size();
      for (size_t choice = 0; choice < cases_.size(); ++choice) {
        if (!cases_[choice].check.Holds(work, context, at)) continue;
        routes.emplace_back(choice, at);
        if (!cases_[choice].continues) break;
      }
      unmatched += routes.size() == before ? 1 : 0;
    }
    if (is_strict_ && unmatched > 0)
      return work.Fail(batch, "no case of the switch matched a message of its batch");
    work.tally.filtered += unmatched;
    if (routes.size() == 1)
      return cases_[routes[0].first].output->Write(batch.subspan(routes[0].second, 1), work);
    if (!std::ranges::is_sorted(routes)) std::ranges::sort(routes);
    const Work::Scratch chosen(work);
    for (size_t at = 0; at < routes.size(); ++at) {
      chosen->Add(batch[routes[at].second]);
      if (at + 1 < routes.size() && routes[at + 1].first == routes[at].first) continue;
      cases_[routes[at].first].output->Write(chosen->all(), work);
      chosen->Clear();
    }
  }

 private:
  struct Case {
    Check check;
    Stage* output;
    bool continues;
  };

  std::vector<Case> cases_;
  bool is_strict_;
};

class FanOut final : public Stage {
 public:
  explicit FanOut(std::vector<Stage*> outputs) : outputs_(std::move(outputs)) {}

  void Write(Batch batch, Work& work) override {
    const Work::Scratch copy(work);
    for (Stage* const output : outputs_) {
      copy->Clear();
      copy->Add(batch);
      output->Write(copy->all(), work);
    }
  }

 private:
  const std::vector<Stage*> outputs_;
};

class RoundRobin final : public SerialStage {
 public:
  explicit RoundRobin(std::vector<Stage*> outputs) : outputs_(std::move(outputs)) {}

  absl::Status Commit(Parcel& parcel, Work& work) override {
    for (size_t at = 0; at < parcel.batches.size(); ++at)
      work.Defer(*outputs_[turn_++ % outputs_.size()], parcel.batches[at]);
    return absl::OkStatus();
  }

 private:
  const std::vector<Stage*> outputs_;
  size_t turn_ = 0;
};

Stage* MakeOutputBroker(const Settings& settings) {
  static constexpr std::array<std::string_view, 6> kPatterns{"round_robin",
                                                             "greedy",
                                                             "fan_out",
                                                             "fan_out_fail_fast",
                                                             "fan_out_sequential",
                                                             "fan_out_sequential_fail_fast"};
  constexpr size_t kFanOut = 2;
  Builder& builder = settings.builder;
  Fields fields = settings.fields();
  const std::span<const YamlNode> items = ItemsOf(fields["outputs"], builder.mistakes());
  if (items.empty()) fields.Refuse("outputs", "a broker needs at least one");
  std::vector<Stage*> outputs;
  int64_t copies = fields.Integer("copies", 1, 1, kMostCopies);
  do {
    for (const YamlNode& item : items) outputs.push_back(builder.OutputOf(item));
  } while (--copies > 0 && builder.wants_copies());
  const bool takes_turns = fields.Choice("pattern", kPatterns, kFanOut) < kFanOut;
  return WithBatching(builder, fields["batching"],
                      takes_turns ? static_cast<Stage*>(builder.Add<RoundRobin>(outputs))
                                  : builder.Add<FanOut>(outputs));
}

class Fallback final : public Stage {
 public:
  Fallback(Stage* first, Stage* otherwise) : first_(first), otherwise_(otherwise) {}

  void Write(Batch batch, Work& work) override {
    const Batch originals = work.Keep(batch);
    for (size_t at = 0; at < batch.size(); ++at) {
      batch[at].trace.ticket =
          work.NewTicket(originals.subspan(at, 1), otherwise_, originals.data());
    }
    first_->Write(batch, work);
  }

 private:
  Stage* const first_;
  Stage* const otherwise_;
};

Stage* MakeFallback(const Settings& settings) {
  constexpr size_t kMostTiers = 64;
  Builder& builder = settings.builder;
  const std::span<const YamlNode> items = ItemsOf(settings.node, builder.mistakes());
  if (items.empty() || items.size() > kMostTiers)
    builder.mistakes().Add(settings.node, "a fallback needs from 1 to 64 outputs");
  Stage* rest = nullptr;
  std::for_each(items.rbegin(), items.rend(), [&](const YamlNode& item) {
    Stage* const output = builder.OutputOf(item);
    rest = rest == nullptr ? output : builder.Add<Fallback>(output, rest);
  });
  return rest;
}

class Drop final : public Stage {
 public:
  explicit Drop(const Settings& settings) { settings.fields(); }

  void Write(Batch batch, Work& work) override { work.tally.filtered += batch.size(); }
};

class RejectAll final : public Stage {
 public:
  explicit RejectAll(const Settings& settings)
      : why_(settings.builder.InterpolationOf(settings.node)) {
    if (settings.node.text.empty())
      settings.builder.mistakes().Add(settings.node, "reject needs a text that says why");
  }

  void Write(Batch batch, Work& work) override {
    if (why_.is_constant()) return work.Fail(batch, why_.pieces()[0].text);
    for (size_t at = 0; at < batch.size(); ++at) {
      work.Fail(batch.subspan(at, 1), why_.Evaluate(work.ContextFor(batch), at).text());
    }
  }

 private:
  const bloblang::Interpolation why_;
};

class RejectErrored final : public Stage {
 public:
  explicit RejectErrored(const Settings& settings)
      : output_(settings.builder.OutputOf(settings.node)) {}

  void Write(Batch batch, Work& work) override {
    size_t kept = 0;
    for (const Message& message : batch) {
      if (message.flagged()) {
        work.Fail({&message, 1},
                  Concat("rejected due to failed processing: ", message.error.text()));
      } else {
        batch[kept++] = message;
      }
    }
    if (kept > 0) output_->Write(batch.first(kept), work);
  }

 private:
  Stage* const output_;
};

constexpr auto kOutputs = std::to_array<OutputKind>({
    {"switch", MakeOutput<SwitchOutput>},
    {"broker", MakeOutputBroker},
    {"fallback", MakeFallback},
    {"drop", MakeOutput<Drop>},
    {"reject", MakeOutput<RejectAll>},
    {"reject_errored", MakeOutput<RejectErrored>},
    {"file", AddFileOutput},
    {"stdout", AddStandardOutput},
    {"gcp_pubsub", AddPubSubOutput},
    {"kafka_franz", AddKafkaOutput},
    {"redpanda", AddKafkaOutput},
});

}  // namespace

std::span<const OutputKind> Outputs() { return kOutputs; }

}  // namespace weir::pipeline

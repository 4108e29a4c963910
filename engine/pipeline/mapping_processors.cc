// Processors that run Bloblang on each message, and those that deal with its failures.

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "aggregators/json_text.h"
#include "engine/bloblang/json.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"

namespace weir::pipeline {
namespace {

template <bool kInPlace>
class MapMessages final : public Processor {
 public:
  explicit MapMessages(const Settings& settings)
      : mapping_(settings.builder.MappingOf(settings.node)),
        place_(Concat(settings.node.origin, ": a message is flagged")) {}

  void Process(Batch batch, Work& work, Batches& out) const override {
    bloblang::Context& context = work.ContextFor(batch);
    Message mapped;
    for (size_t at = 0; at < batch.size(); ++at) {
      const bool is_fleeting = work.Tidy();
      const bool was_flagged = batch[at].flagged();
      Message& result = kInPlace ? batch[at] : mapped;
      const bool kept = kInPlace ? mapping_.Mutate(context, at) : mapping_.Map(context, at, result);
      if (is_fleeting) result = Lasting(result, kInPlace || kept, work);
      if (kept && result.flagged() && !was_flagged)
        warnings_.Warn(work, place_, result.error.text());
      kept ? out.Add(result) : void(++work.tally.filtered);
    }
    out.EndBatch();
  }

 private:
  static Message Lasting(const Message& message, bool is_needed, Work& work) {
    try {
      return is_needed ? message.CopyTo(work.arena()) : Message();
    } catch (const bloblang::LimitReached& limit) {
      Message empty(bloblang::CopyText("", work.arena()));
      empty.trace = message.trace;
      work.Flag(empty, limit.message);
      return empty;
    }
  }

  const bloblang::Mapping mapping_;
  const std::string place_;
  WarningBudget warnings_;
};

enum class Eligible : uint8_t { kAll, kUntilFlagged, kFlagged };

// Runs its processors on each message by itself.
template <Eligible kEligible>
class EachAlone final : public Processor {
 public:
  explicit EachAlone(const Settings& settings)
      : processors_(settings.builder.ProcessorsOf(
            settings.node, kEligible == Eligible::kAll ? settings.onward : Onward())) {}

  void Process(Batch batch, Work& work, Batches& out) const override {
    const Work::Scratch results(work);
    for (Message& message : batch) {
      results->Clear();
      if (kEligible == Eligible::kUntilFlagged) {
        Try(message, work, *results);
      } else if (kEligible == Eligible::kAll || message.flagged()) {
        RunProcessors(processors_, {&message, 1}, work, *results);
      } else {
        results->Add(message);
      }
      for (Message& result : results->all()) {
        if (kEligible == Eligible::kFlagged) result.error = Datum::Null();
        out.Add(result);
      }
    }
    out.EndBatch();
  }

 private:
  void Try(const Message& message, Work& work, Batches& results) const {
    const Work::Scratch next(work);
    results.AddBatch({&message, 1});
    for (const Processor* const processor : processors_) {
      next->Clear();
      for (size_t at = 0; at < results.size(); ++at) {
        results[at][0].flagged() ? next->AddBatch(results[at])
                                 : processor->Process(results[at], work, *next);
      }
      std::swap(results, *next);
    }
  }

  const Processors processors_;
};

class Sequence final : public Processor {
 public:
  explicit Sequence(const Settings& settings) {
    if (settings.name == "noop") {
      settings.fields();
    } else {
      processors_ = settings.builder.ProcessorsOf(settings.node, settings.onward);
    }
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    RunProcessors(processors_, batch, work, out);
  }

 private:
  Processors processors_;
};

class LogMessages final : public Processor {
 public:
  explicit LogMessages(const Settings& settings)
      : LogMessages(settings.builder, settings.fields()) {}

  void Process(Batch batch, Work& work, Batches& out) const override {
    bloblang::Context& context = work.ContextFor(batch);
    for (size_t at = 0; is_shown_ && at < batch.size(); ++at) {
      work.Tidy();
      std::string line = Concat("level=", absl::AsciiStrToLower(Absl(kLogLevels[level_])));
      AppendField("msg", message_.Evaluate(context, at), context, line);
      for (const auto& [name, text] : fields_)
        AppendField(name, text.Evaluate(context, at), context, line);
      const Datum fields = fields_mapping_.Evaluate(context, at);
      if (fields.is(bloblang::Type::kObject)) {
        for (const auto& [name, value] : fields.members()) AppendField(name, value, context, line);
      } else {
        AppendField("fields_error", context.WrongType(fields, bloblang::kObjects), context, line);
      }
      work.log.push_back(std::move(line));
    }
    out.AddBatch(batch);
  }

 private:
  LogMessages(Builder& builder, Fields&& fields)
      : level_(LogLevelOf(fields, builder.mistakes())),
        is_shown_(level_ >= builder.log_level()),
        message_(builder.InterpolationOf(fields["message"])),
        fields_mapping_(builder.MappingOf(fields["fields_mapping"], "{}")) {
    for (const YamlMember& field : fields["fields"].members) {
      fields_.emplace_back(field.key.text, builder.InterpolationOf(field.value));
    }
  }

  // In quotes where it must be, so that a message's text cannot pass for a field or a line.
  static void AppendWord(std::string_view text, std::string& line) {
    const auto is_plain = [](char byte) { return byte > ' ' && byte != '"' && byte != '='; };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return void(line.append(text));
    ByteBuffer quoted;
    AppendJsonString(text, quoted);
    line.append(quoted.view());
  }

  static void AppendField(std::string_view name, Datum value, bloblang::Context& context,
                          std::string& line) {
    AppendWord(name, line.append(" "));
    AppendWord(value.failed() ? value.text() : bloblang::TextWithinLimits(context, value),
               line.append("="));
  }

  const size_t level_;
  const bool is_shown_;
  const bloblang::Interpolation message_;
  const bloblang::Mapping fields_mapping_;
  std::vector<std::pair<std::string, bloblang::Interpolation>> fields_;
};

constexpr auto kMappingProcessors = std::to_array<ProcessorKind>({
    {"mapping", MakeProcessor<MapMessages<false>>},
    {"bloblang", MakeProcessor<MapMessages<false>>},
    {"mutation", MakeProcessor<MapMessages<true>>},
    {"for_each", MakeProcessor<EachAlone<Eligible::kAll>>},
    {"try", MakeProcessor<EachAlone<Eligible::kUntilFlagged>>},
    {"catch", MakeProcessor<EachAlone<Eligible::kFlagged>>},
    {"processors", MakeProcessor<Sequence>},
    {"noop", MakeProcessor<Sequence>},
    {"log", MakeProcessor<LogMessages>},
});

}  // namespace

std::span<const ProcessorKind> MappingProcessors() { return kMappingProcessors; }

const Processor* AddMapping(Builder& builder, const YamlNode& text) {
  return MakeProcessor<MapMessages<false>>({builder, "mapping", text});
}

}  // namespace weir::pipeline

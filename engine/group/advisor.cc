#include "engine/group/advisor.h"

#include <algorithm>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/advice.h"
#include "engine/common/text.h"
#include "engine/decode/json_reader.h"

namespace weir {
namespace {

constexpr int kBlocksSampled = 4;
constexpr size_t kEventsSampled = 64;
constexpr size_t kMostNames = 2000;
constexpr size_t kLongestName = 200;

// Spreadsheets count days from 1900, which puts 1982 to 2064 between these numbers.
bool LooksLikeDateSerials(const Batch& batch) {
  return batch.format->syntax == Syntax::kCsv && batch.plan.events.time &&
         batch.plan.spec.time_format.empty() && !batch.span.empty() &&
         batch.span.earliest >= 30'000'000 && batch.span.latest < 60'000'000;
}

struct Names {
  std::set<std::string>& all;
  /// For each name inside the first element of an array of objects, that array's path.
  std::map<std::string, std::string>& in_records;
};

void CollectNames(const JsonReader& reader, uint32_t object, const std::string& prefix,
                  Names names) {
  using Type = JsonToken::Type;
  const std::span<const JsonToken> tokens = reader.tokens();
  Arena arena;
  for (uint32_t name = object + 1; name < tokens[object].next && names.all.size() < kMostNames;
       name = tokens[name + 1].next) {
    const std::string path = Concat(prefix, reader.String(tokens[name], arena));
    if (path.size() > kLongestName) continue;
    names.all.insert(path);
    const JsonToken& value = tokens[name + 1];
    if (value.type == Type::kObject) CollectNames(reader, name + 1, path + ".", names);
    if (value.type == Type::kArray && value.next > name + 2 &&
        tokens[name + 2].type == Type::kObject && names.in_records.size() < kMostNames) {
      std::set<std::string> inner;
      CollectNames(reader, name + 2, "", {inner, names.in_records});
      for (const std::string& each : inner) names.in_records[each] = path;
    }
  }
}

// For a name that is like no field's, and so may be meant as something else.
std::string_view AdviceOnStranger(std::string_view name) {
  if (name.starts_with("this.")) return "; this. belongs only in expressions";
  if (name.starts_with("distinct ")) return "; to count distinct values, use countDistinct";
  return "; if it is meant as text, put it in double quotes, and to compute it, use --let";
}

}  // namespace

Advisor::Advisor(const Plan& plan)
    : plan_(plan), seen_(plan.events.fields.size()), compared_(plan.aggregations.size()) {}

void Advisor::Watch(const Batch& batch) {
  if (batch.events.size() == 0) return;
  bool all_seen = true;
  for (size_t field = 0; field < seen_.size(); ++field) {
    if (seen_[field].load(std::memory_order_relaxed)) continue;
    const std::span<const Value> cells(batch.events.columns()[field], batch.events.size());
    if (std::all_of(cells.begin(), cells.end(),
                    [](const Value& cell) { return cell.is_missing(); })) {
      all_seen = false;
    } else {
      seen_[field] = true;
    }
  }
  if (!all_seen && blocks_sampled_ < kBlocksSampled) LearnNames(batch);

  if (LooksLikeDateSerials(batch)) {
    Warn(Concat(plan_.spec.time,
                " is read as seconds since 1970; if it holds a spreadsheet's day numbers, "
                "format that column as dates, and if not, say so with --time-format s"));
  }

  for (size_t index = 0; index < compared_.size(); ++index) {
    const Kinds kinds = batch.compared_kinds[index];
    if ((kinds & ~compared_[index].load(std::memory_order_relaxed)) == 0) continue;
    const Kinds all = compared_[index].fetch_or(kinds) | kinds;
    if ((all & kNumberKinds) != 0 && (all & KindsOf(Kind::kString)) != 0) {
      Warn(Concat(
          plan_.aggregations[index].label,
          " has both numbers and text, and text counts as greater; if the text stands for no "
          "value, name it with --null"));
    }
  }
}

void Advisor::LearnNames(const Batch& batch) {
  ++blocks_sampled_;
  if (batch.format->syntax == Syntax::kValues) return;
  JsonReader reader;
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < std::min(batch.events.size(), kEventsSampled); ++row) {
    if (reader.Read(EventText(batch.text.view(), batch.events.extents()[row])) ==
        JsonFault::kNone) {
      CollectNames(reader, 0, "", {names_, in_records_});
    }
  }
}

void Advisor::WarnOfMissingFields() {
  if (std::all_of(seen_.begin(), seen_.end(), [](bool seen) { return seen; })) return;
  std::unique_lock lock(mutex_);
  const std::vector<std::string> names(names_.begin(), names_.end());
  const std::map<std::string, std::string> in_records = in_records_;
  lock.unlock();
  for (size_t field = 0; field < seen_.size(); ++field) {
    if (seen_[field].exchange(true)) continue;
    const std::string name = plan_.events.fields[field].Joined();
    std::string advice = DidYouMean(name, names);
    if (const auto array = in_records.find(name); array != in_records.end()) {
      advice = Concat("; if the events are in the array ", Quoted(array->second),
                      ", name it with --records");
    }
    Warn(Concat("no event has the field ", Quoted(name),
                advice.empty() ? AdviceOnStranger(name) : advice));
  }
}

void Advisor::Warn(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  if (!given_.insert(warning).second) return;
  warnings_.push_back(warning);
  has_warnings_ = true;
}

std::vector<std::string> Advisor::TakeWarnings(bool enough_seen) {
  if (enough_seen && blocks_sampled_ > 0) WarnOfMissingFields();
  if (!has_warnings_) return {};
  const std::lock_guard lock(mutex_);
  has_warnings_ = false;
  return std::exchange(warnings_, {});
}

}  // namespace weir

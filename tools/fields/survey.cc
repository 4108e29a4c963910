#include "tools/fields/survey.h"

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/common/status_macros.h"
#include "engine/decode/event_reader.h"
#include "tools/input_text.h"
#include "weir/task_arena.h"

namespace weir::fields {
namespace {

struct Records {
  std::string path;
  uint32_t array = 0;
};

// The array of objects that makes up most of the object at `token`, at any depth.
std::optional<Records> FindRecords(const JsonReader& reader, uint32_t token, Arena& arena) {
  const std::span<const JsonToken> tokens = reader.tokens();
  for (uint32_t name = token + 1; name < tokens[token].next; name = tokens[name + 1].next) {
    const JsonToken& value = tokens[name + 1];
    if (!value.is_container() || reader.Spelling(value).size() * 2 < reader.text().size()) continue;
    const std::string segment = PathSegment(reader.String(tokens[name], arena));
    if (value.type == JsonToken::Type::kObject) {
      std::optional<Records> inner = FindRecords(reader, name + 1, arena);
      if (inner) inner->path.insert(0, segment + ".");
      return inner;
    }
    size_t objects = 0;
    for (uint32_t element = name + 2; element < value.next; element = tokens[element].next) {
      if (tokens[element].type != JsonToken::Type::kObject) return std::nullopt;
      ++objects;
    }
    if (objects > 1) return Records{segment, name + 1};
  }
  return std::nullopt;
}

Survey Summarise(const Profile& profile, bool complete, std::string records = {}) {
  return {profile.Fields(), profile.events(), complete, profile.overflowed(), std::move(records)};
}

std::optional<Survey> SurveyRecords(ByteBuffer& document) {
  JsonReader reader;
  Arena arena;
  document.Seal();
  if (reader.Read(document.view()) != JsonFault::kNone) return std::nullopt;
  const std::optional<Records> records = FindRecords(reader, 0, arena);
  if (!records) return std::nullopt;
  Profile profile;
  const std::span<const JsonToken> tokens = reader.tokens();
  for (uint32_t at = records->array + 1; at < tokens[records->array].next; at = tokens[at].next) {
    profile.AddJson(reader, at);
  }
  return Summarise(profile, /*complete=*/true, records->path);
}

// Profiles runs of JSON events in parallel, and merges the results in order.
class JsonProfiler {
 public:
  explicit JsonProfiler(Profile& profile) : profile_(profile) {}

  void Add(std::string_view event) {
    if (events_++ == 0) first_event_.Append(event);
    if (run_.text.empty()) run_.text.Reserve(kRunBytes + kRunBytes / 8);
    run_.text.Append(event);
    run_.ends.push_back(run_.text.size());
    if (run_.text.size() >= kRunBytes) Start(std::launch::async);
  }

  void Finish() {
    Start(std::launch::deferred);
    while (!started_.empty()) MergeOldest();
  }

  ByteBuffer* only_event() { return events_ == 1 ? &first_event_ : nullptr; }

 private:
  static constexpr size_t kRunBytes = size_t{4} << 20;

  struct Run {
    ByteBuffer text;
    std::vector<size_t> ends;
  };

  static std::unique_ptr<Profile> ProfileOf(Run run) {
    // It may have seen many new fields before one that the whole profile lists.
    auto profile = std::make_unique<Profile>(16 * kMostFields);
    JsonReader json;
    run.text.Seal();
    size_t begin = 0;
    for (const size_t end : run.ends) {
      const std::string_view event = run.text.view().substr(begin, end - begin);
      if (json.Read(event) == JsonFault::kNone) profile->AddJson(json, 0);
      begin = end;
    }
    return profile;
  }

  void Start(std::launch policy) {
    started_.push_back(std::async(policy, ProfileOf, std::exchange(run_, {})));
    if (started_.size() > most_started_) MergeOldest();
  }

  void MergeOldest() {
    profile_.Merge(*started_.front().get());
    started_.pop_front();
  }

  Profile& profile_;
  // More would only wait for the thread that reads.
  const size_t most_started_ = static_cast<size_t>(std::min(AvailableCpus(), 6));
  std::deque<std::future<std::unique_ptr<Profile>>> started_;
  Run run_;
  uint64_t events_ = 0;
  ByteBuffer first_event_;
};

}  // namespace

absl::StatusOr<Survey> SurveyInput(
    const InputFile& file, const InputSpec& input, uint64_t sample_bytes,
    const std::function<absl::Status(std::span<const Reject>)>& reject) {
  Profile profile;
  JsonProfiler json(profile);
  EventReader reader(file.name(), input, {}, [&](const EventReader::Batch& batch) {
    if (batch.format.syntax == Syntax::kCsv) {
      profile.AddCsv(batch.format, batch.events);
      return reject(batch.rejects);
    }
    for (const Extent extent : std::span(batch.events.extents(), batch.events.size())) {
      json.Add(EventText(batch.text, extent));
    }
    return reject(batch.rejects);
  });
  uint64_t bytes = 0;
  const auto add = [&](std::string_view text) {
    bytes += text.size();
    return reader.Add(text);
  };
  WEIR_ASSIGN_OR_RETURN(const bool complete, cli::ReadInputText(file, input.encoding, add, [&] {
                          return bytes > sample_bytes;
                        }));
  if (complete) WEIR_RETURN_IF_ERROR(reader.Finish());
  json.Finish();
  if (const auto csv = reader.csv_format(); csv != nullptr && profile.events() == 0) {
    profile.AddCsv(*csv, Events(csv->header.size()));
  }
  if (complete && json.only_event() != nullptr && input.records.empty()) {
    if (std::optional<Survey> inner = SurveyRecords(*json.only_event())) return *std::move(inner);
  }
  return Summarise(profile, complete);
}

}  // namespace weir::fields

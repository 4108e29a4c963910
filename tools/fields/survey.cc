#include "tools/fields/survey.h"

#include <algorithm>
#include <array>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/decode/event_reader.h"
#include "scheduler/thread_pool.h"
#include "tools/input_text.h"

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

// Lists the tokens of events in parallel, and adds them to a profile in order.
class JsonProfiler {
 public:
  JsonProfiler(ThreadPool& pool, Profile& profile) : pool_(pool), profile_(profile) {}

  void Add(std::string_view text, std::span<const Extent> events) {
    const auto read = [&](size_t index) {
      Slice& slice = slices_[index % slices_.size()];
      const std::span<const Extent> rest = events.subspan(index * kSliceEvents);
      slice.size = 0;
      for (const Extent extent : rest.first(std::min(rest.size(), kSliceEvents))) {
        if (slice.reader.Read(EventText(text, extent)) != JsonFault::kNone) continue;
        slice.documents[slice.size++] = static_cast<const JsonDocument&>(slice.reader);
      }
    };
    const auto add = [&](size_t index) {
      const Slice& slice = slices_[index % slices_.size()];
      for (size_t at = 0; at < slice.size; ++at) profile_.AddJson(slice.documents[at], 0);
    };
    pool_.OrderedFor((events.size() + kSliceEvents - 1) / kSliceEvents, slices_.size(), read, add);
  }

 private:
  static constexpr size_t kSliceEvents = 32;

  struct Slice {
    JsonReader reader;
    std::array<JsonDocument, kSliceEvents> documents;
    size_t size = 0;
  };

  ThreadPool& pool_;
  Profile& profile_;
  std::array<Slice, 4> slices_;
};

absl::StatusOr<Survey> SurveyOn(
    ThreadPool& pool, const InputFile& file, const InputSpec& input, uint64_t sample_bytes,
    const std::function<absl::Status(std::span<const Reject>)>& reject) {
  Profile profile;
  JsonProfiler json(pool, profile);
  ByteBuffer first_event;
  EventReader reader(file.name(), input, {}, [&](const EventReader::Batch& batch) {
    if (batch.format.syntax == Syntax::kCsv) {
      profile.AddCsv(batch.format, batch.events);
      return reject(batch.rejects);
    }
    const std::span<const Extent> events(batch.events.extents(), batch.events.size());
    if (profile.events() == 0 && events.size() == 1) {
      first_event.Append(EventText(batch.text, events[0]));
    }
    json.Add(batch.text, events);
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
  if (const auto csv = reader.csv_format(); csv != nullptr && profile.events() == 0) {
    profile.AddCsv(*csv, Events(csv->header.size()));
  }
  if (complete && profile.events() == 1 && !first_event.empty() && input.records.empty()) {
    if (std::optional<Survey> inner = SurveyRecords(first_event)) return *std::move(inner);
  }
  return Summarise(profile, complete);
}

}  // namespace

absl::StatusOr<Survey> SurveyInput(
    const InputFile& file, const InputSpec& input, uint64_t sample_bytes,
    const std::function<absl::Status(std::span<const Reject>)>& reject) {
  // More would only wait for the one that adds to the profile.
  constexpr int kMostThreads = 3;
  ThreadPool pool(std::min(AvailableCpus(), kMostThreads), {});
  const auto task = std::make_shared<std::packaged_task<absl::StatusOr<Survey>()>>(
      [&] { return SurveyOn(pool, file, input, sample_bytes, reject); });
  std::future<absl::StatusOr<Survey>> survey = task->get_future();
  pool.Enqueue([task] { (*task)(); });
  return survey.get();
}

}  // namespace weir::fields

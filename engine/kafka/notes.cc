#include "engine/kafka/notes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "engine/common/text.h"

namespace weir::kafka {
namespace {

constexpr std::string_view kVersion = "weir=1";

struct NoteField {
  std::string_view name;
  int64_t* number = nullptr;
  /// In place of `number`. Each is stored as its difference from the one two places before it.
  std::vector<int64_t>* pairs = nullptr;
};
using NoteFields = std::vector<NoteField>;

NoteFields With(Seal& seal, NoteFields fields) {
  fields.insert(fields.end(),
                {{"run", &seal.run}, {"stamp", &seal.stamp}, {"messages", &seal.messages}});
  return fields;
}

NoteFields FieldsOf(Label& label) {
  return {{"job", &label.job},     {"source", &label.source}, {"run", &label.run},
          {"since", &label.since}, {"index", &label.index},   {"window_end", &label.window_end},
          {"at", &label.at},       {"bytes", &label.bytes}};
}

NoteFields FieldsOf(Report& report) {
  return With(report.seal, {{"job", &report.job},
                            {"source", &report.source},
                            {"sources", &report.sources},
                            {"splits", &report.splits},
                            {"watermark", &report.progress.watermark},
                            {"activity", &report.progress.activity}});
}

NoteFields FieldsOf(Bookmark& bookmark) {
  return With(bookmark.seal, {{"job", &bookmark.job},
                              {"watermark", &bookmark.watermark},
                              {"read_to", &bookmark.read_to},
                              {"latest", &bookmark.latest},
                              {"flushed_at", &bookmark.flushed_at},
                              {"clock", nullptr, &bookmark.clock},
                              {"approximate", &bookmark.approximate},
                              {"lateness", &bookmark.timing.lateness},
                              {"max_ahead", &bookmark.timing.max_ahead},
                              {"emits_late", &bookmark.timing.emits_late}});
}

template <class Note>
std::string WriteNote(Note note) {
  Note blank;
  const NoteFields defaults = FieldsOf(blank);
  const NoteFields fields = FieldsOf(note);
  std::string text(kVersion);
  for (size_t at = 0; at < fields.size(); ++at) {
    const auto& [name, number, pairs] = fields[at];
    if (number != nullptr && *number != *defaults[at].number)
      text += Concat(" ", name, "=", *number);
    if (pairs == nullptr || pairs->empty()) continue;
    for (size_t item = pairs->size() - 1; item >= 2; --item) (*pairs)[item] -= (*pairs)[item - 2];
    text += Concat(" ", name, "=", absl::StrJoin(*pairs, ","));
  }
  return text;
}

// So that durations can be added to it.
bool IsInRange(int64_t number) { return number >= kDistantPast && number <= kDistantFuture; }

bool ReadField(absl::string_view text, const NoteField& field) {
  if (field.number != nullptr)
    return absl::SimpleAtoi(text, field.number) && IsInRange(*field.number);
  std::vector<int64_t>& pairs = *field.pairs;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(item, &number) || !IsInRange(number)) return false;
    pairs.push_back(pairs.size() < 2 ? number : number + pairs[pairs.size() - 2]);
    if (!IsInRange(pairs.back())) return false;
  }
  return pairs.size() % 2 == 0;
}

template <class Note>
absl::StatusOr<Note> ReadNote(std::string_view text) {
  Note note;
  const NoteFields fields = FieldsOf(note);
  bool is_sound = text.substr(0, text.find(' ')) == kVersion;
  for (const absl::string_view word : absl::StrSplit(Absl(text), ' ')) {
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(word, '=');
    const auto field = std::find_if(fields.begin(), fields.end(), [&](const NoteField& each) {
      return each.name == Std(parts.first);
    });
    is_sound = is_sound && (field == fields.end() || ReadField(parts.second, *field));
  }
  if (!is_sound) return absl::DataLossError("it is damaged, or from a later release of weir");
  return note;
}

}  // namespace

std::string ToText(const Label& label) { return WriteNote(label); }
std::string ToText(const Report& report) { return WriteNote(report); }
std::string ToText(const Bookmark& bookmark) { return WriteNote(bookmark); }

bool IsNote(std::string_view text) { return text.starts_with("weir="); }

absl::StatusOr<Label> ReadLabel(std::string_view text) { return ReadNote<Label>(text); }
absl::StatusOr<Report> ReadReport(std::string_view text) { return ReadNote<Report>(text); }
absl::StatusOr<Bookmark> ReadBookmark(std::string_view text) { return ReadNote<Bookmark>(text); }

}  // namespace weir::kafka

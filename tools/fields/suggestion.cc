#include "tools/fields/suggestion.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "engine/common/text.h"

namespace weir::fields {
namespace {

// Each score below is at most 0 for a field that will not do, and higher for a better one.

double Share(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

bool NameHas(const Field& field, std::initializer_list<const char*> words) {
  const std::string name = absl::AsciiStrToLower(field.name);
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return absl::StrContains(name, word); });
}

bool NamedLikeLabel(const Field& field) {
  const std::string name = absl::AsciiStrToLower(field.name);
  return name.empty() || name.ends_with("id") || name.ends_with("_p") ||
         NameHas(field, {"code", "status", "port", "type", "version", "year", "zip"});
}

// Best with about eight values, in every event, near the top.
double KeyScore(const Field& field, uint64_t events) {
  const uint64_t labels = field.count(Type::kText) + field.count(Type::kBoolean);
  if (field.distinct < 2 || labels + field.count(Type::kInteger) < field.filled) return 0;
  const double from_eight = std::abs(std::log2(static_cast<double>(field.distinct)) - 3);
  const double weight = labels > 0 ? 1 : (NamedLikeLabel(field) ? 0.9 : 0.3);
  return weight * Share(field.filled, events) / (1 + from_eight) / static_cast<double>(field.depth);
}

double TimeScore(const Field& field, uint64_t events) {
  if (field.count(Type::kTime) < events || field.distinct < 2) return 0;
  return (NameHas(field, {"time"}) || field.name == "ts" ? 2 : 1) /
         static_cast<double>(field.depth);
}

double MeasureScore(const Field& field, uint64_t events) {
  const uint64_t numbers = field.count(Type::kInteger) + field.count(Type::kNumber);
  if (numbers < field.filled || field.distinct < 2 || NamedLikeLabel(field)) return 0;
  const bool telling = NameHas(field, {"amount", "bytes", "click", "cost", "count", "delay",
                                       "duration", "latency", "price", "size", "total", "value"});
  return (telling ? 8 : 1) * Share(field.filled, events) *
         std::log2(static_cast<double>(field.distinct)) / static_cast<double>(field.depth);
}

const Field* Best(const Survey& survey, double (*score)(const Field&, uint64_t),
                  const Field* taken = nullptr) {
  const Field* best = nullptr;
  double best_score = 0;
  for (const Field& field : survey.fields) {
    const double own = score(field, survey.events);
    if (own > best_score && &field != taken) {
      best = &field;
      best_score = own;
    }
  }
  return best;
}

// The shortest round length that gives at most thirty windows.
const char* WindowFor(Millis span) {
  constexpr Millis kMinute = 60'000;
  constexpr Millis kDay = 1440 * kMinute;
  constexpr std::array<std::pair<Millis, const char*>, 8> kWindows{{{1000, "1s"},
                                                                    {10'000, "10s"},
                                                                    {kMinute, "1m"},
                                                                    {10 * kMinute, "10m"},
                                                                    {60 * kMinute, "1h"},
                                                                    {kDay, "1d"},
                                                                    {7 * kDay, "1w"},
                                                                    {30 * kDay, "1mo"}}};
  for (const auto& [length, name] : kWindows) {
    if (span / length < 30) return name;
  }
  return "1y";
}

std::string ShellWord(const std::string& word) {
  const auto plain = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) ||
           std::string_view("_-./:,@%+").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  // Control characters, C1 among them, must not reach the terminal.
  bool control = false;
  for (size_t at = 0; at < word.size(); ++at) {
    const auto byte = static_cast<unsigned char>(word[at]);
    control = control || absl::ascii_iscntrl(byte) ||
              (byte == 0xC2 && static_cast<unsigned char>(word[at + 1]) < 0xA0);
  }
  if (control) return Concat("$'", absl::CEscape(word), "'");
  return Concat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

}  // namespace

std::vector<std::string> SuggestFlags(const Survey& survey) {
  std::vector<std::string> flags;
  if (!survey.records.empty()) flags = {"--records", survey.records};
  const Field* const key = Best(survey, KeyScore);
  if (key != nullptr) flags.insert(flags.end(), {"--by", key->path});
  if (const Field* const time = Best(survey, TimeScore)) {
    flags.insert(flags.end(),
                 {"--time", time->path, "--every", WindowFor(time->latest - time->earliest)});
  }
  const auto output = [&](const std::string& name) {
    return key != nullptr && key->path == name ? name + "_" : name;
  };
  flags.insert(flags.end(), {"--agg", output("events") + "=count()"});
  if (const Field* const measure = Best(survey, MeasureScore, key)) {
    flags.insert(flags.end(), {"--agg", Concat(output("mean"), "=average(", measure->path, ")")});
  }
  return flags;
}

std::string ShellLine(std::span<const std::string> words) {
  return absl::StrJoin(
      words, " ", [](std::string* line, const std::string& word) { *line += ShellWord(word); });
}

}  // namespace weir::fields

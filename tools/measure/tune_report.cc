#include "tools/measure/tune_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "tools/measure/figures.h"

namespace weir::measure {
namespace {

// Below this, starting threads and the timer's jitter are much of a run.
constexpr double kShortRunSeconds = 0.02;

std::string Speed(const Trial& trial) { return Prefixed(trial.bytes_per_second()) + "B/s"; }

}  // namespace

TuneReport::TuneReport(std::vector<Trials> results, double input_wait_seconds)
    : results_(std::move(results)),
      recommendation_(Recommend(results_)),
      bottleneck_(FindBottleneck(chosen(), input_wait_seconds)) {}

bool TuneReport::IsRival(size_t index) const {
  return std::binary_search(recommendation_.rivals.begin(), recommendation_.rivals.end(), index);
}

double TuneReport::TopSpeed() const {
  double top = 1;
  for (const Trials& trials : results_) top = std::max(top, trials.fastest().bytes_per_second());
  return top;
}

std::string TuneReport::Heading() const {
  const Counters& counters = chosen().typical().counters;
  return fmt::format("{}events in {}B, {} runs of each setting", Counted(counters.events),
                     Prefixed(static_cast<double>(counters.bytes)), chosen().size());
}

std::string TuneReport::Verdict() const {
  const Trial& trial = chosen().typical();
  const double share = results_[recommendation_.best].typical().seconds / trial.seconds;
  return fmt::format("{}, {}events/s, {}", Speed(trial), Counted(trial.events_per_second()),
                     recommendation_.best == recommendation_.chosen
                         ? "the best"
                         : Percent(share) + " of the best");
}

std::vector<std::string> TuneReport::Notes() const {
  std::vector<std::string> notes;
  if (recommendation_.unsure) {
    notes.emplace_back(
        "Noise hides the difference between worker counts, so another sweep may choose another. "
        "Raise --repeats or --sample, or use a quieter machine.");
  } else if (const size_t rivals = recommendation_.rivals.size(); rivals > 0) {
    notes.push_back(fmt::format("Noise hides the difference from {} other setting{}.", rivals,
                                rivals == 1 ? "" : "s"));
  }
  if (chosen().typical().seconds < kShortRunSeconds) {
    notes.push_back(fmt::format("A run takes only {}. More input would give a surer answer.",
                                Seconds(chosen().typical().seconds)));
  }
  const auto hot = std::find_if(results_.rbegin(), results_.rend(),
                                [](const Trials& trials) { return HotKeyShare(trials); });
  if (hot != results_.rend() && bottleneck_.cause != Bottleneck::Cause::kHotKey) {
    notes.push_back(
        fmt::format("A hot key holds --shard key back: one of {} workers folds {} of "
                    "the events.",
                    hot->setting().workers, Percent(HotKeyShare(*hot).value_or(0))));
  }
  if (const Counters& counters = chosen().typical().counters; counters.rejected > 0) {
    notes.push_back(RejectsNote(counters));
  }
  return notes;
}

std::string TuneReport::Text() const {
  constexpr size_t kBarColumns = 28;
  std::string text = Heading() + "\n\n";
  text += fmt::format("  workers  shard        block  {:<{}} {:>10} {:>6}\n",
                      "slowest █ to fastest ░ run", kBarColumns, "median", "spread");
  for (size_t at = 0; at < results_.size(); ++at) {
    const Trials& trials = results_[at];
    text += fmt::format("{} {:>7}  {:<11} {:>6}  {} {:>10} {:>6}\n",
                        at == recommendation_.chosen ? ">" : (IsRival(at) ? "~" : " "),
                        trials.setting().workers, ShardName(trials.setting().shard),
                        ByteSize(trials.setting().block_bytes),
                        Bar(trials.slowest().bytes_per_second() / TopSpeed(), kBarColumns,
                            trials.fastest().bytes_per_second() / TopSpeed()),
                        Speed(trials.typical()), Percent(trials.spread()));
  }
  text += recommendation_.rivals.empty() ? "" : "  ~ within the noise of >\n";
  text += fmt::format("\nRecommended ({}):\n\n    {}\n\n", Verdict(), chosen().setting().Flags());
  text += Wrapped(fmt::format("Bottleneck: {}. {}", bottleneck_.name(), bottleneck_.explanation));
  for (const std::string& note : Notes()) text += Wrapped(note);
  return text;
}

// Every string here is weir's own, and needs no escapes.
std::string TuneReport::Json() const {
  std::vector<std::string> results;
  for (size_t at = 0; at < results_.size(); ++at) {
    results.push_back(
        fmt::format(R"({{{},"within_noise":{}}})", results_[at].JsonMembers(), IsRival(at)));
  }
  std::vector<std::string> notes = Notes();
  for (std::string& note : notes) note = fmt::format("\"{}\"", note);
  const Counters& counters = chosen().typical().counters;
  return fmt::format(
      R"({{"events":{},"bytes":{},"repeats":{},"recommended":{{{},"flags":"{}"}},"unsure":{},)"
      R"("bottleneck":"{}","explanation":"{}","notes":[{}],"results":[{}]}})"
      "\n",
      counters.events, counters.bytes, chosen().size(), chosen().JsonMembers(),
      chosen().setting().Flags(), recommendation_.unsure, bottleneck_.name(),
      bottleneck_.explanation, absl::StrJoin(notes, ","), absl::StrJoin(results, ","));
}

std::string TuneReport::Svg() const {
  constexpr int kWidth = 760;
  constexpr int kTop = 76;
  constexpr int kPitch = 22;
  constexpr double kLeft = 240;
  constexpr double kSpan = 430;
  const int bottom = kTop + kPitch * static_cast<int>(results_.size());
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" )"
      R"(font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="{0}" height="{1}" fill="#fff"/>
<text x="16" y="26" font-size="14" font-weight="bold">Recommended: {2}</text>
<text x="16" y="45">{3}. Bottleneck: {4}.{5}</text>
<g fill="#59636e"><text x="64" y="68" text-anchor="end">workers</text>
<text x="80" y="68">shard</text><text x="226" y="68" text-anchor="end">block</text>
<text x="16" y="{6}">{7}. Bars are medians; lines go from the slowest run to the fastest.</text></g>
)",
      kWidth, bottom + 34, chosen().setting().Flags(), Verdict(), bottleneck_.name(),
      recommendation_.unsure ? " Noise hides the difference between worker counts." : "",
      bottom + 20, Heading());
  const auto width = [&](const Trial& run) { return kSpan * run.bytes_per_second() / TopSpeed(); };
  for (size_t at = 0; at < results_.size(); ++at) {
    const Trials& trials = results_[at];
    const bool picked = at == recommendation_.chosen;
    svg += fmt::format(
        R"svg(<g transform="translate(0 {})" font-weight="{}">)svg"
        R"(<text x="64" y="13" text-anchor="end">{}</text><text x="80" y="13">{}</text>)"
        R"(<text x="226" y="13" text-anchor="end">{}</text>)"
        R"(<rect x="{}" y="1" width="{:.1f}" height="16" fill="{}"/>)"
        R"(<path d="M{:.1f} 5v8m0-4H{:.1f}m0-4v8" fill="none" stroke="#1f2328"/>)"
        R"(<text x="{:.1f}" y="13">{}</text></g>)"
        "\n",
        kTop + kPitch * static_cast<int>(at), picked ? "bold" : "normal", trials.setting().workers,
        ShardName(trials.setting().shard), ByteSize(trials.setting().block_bytes), kLeft,
        width(trials.typical()), picked ? "#3b8eea" : "#c9ced4", kLeft + width(trials.slowest()),
        kLeft + width(trials.fastest()), kLeft + width(trials.fastest()) + 8,
        Speed(trials.typical()));
  }
  return svg + "</svg>\n";
}

}  // namespace weir::measure

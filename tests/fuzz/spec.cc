#include <memory>

#include "engine/common/text.h"
#include "engine/config/adverity.h"
#include "tests/decode/decode_checks.h"
#include "tests/fuzz/targets.h"
#include "weir/config.h"
#include "weir/pipeline.h"

// An input is the choice of a language, then a config. A job's is followed by `~EVENTS`.

namespace weir::fuzz {
namespace {

std::string CheckRefusal(const absl::Status& status) {
  return status.ok() || absl::IsInvalidArgument(status) ? "" : status.ToString();
}

std::string CheckJsonLines(std::string_view text) {
  for (size_t end = 0; (end = text.find('\n')) != kNotFound; text.remove_prefix(end + 1)) {
    if (!testing::IsJson(text.substr(0, end))) return Concat("not JSON: ", text.substr(0, end));
  }
  return "";
}

// Whatever job starts accounts for each event, and writes JSON where it should.
std::string CheckRun(const JobConfig& job, std::string_view events) {
  const bool rows_are_lines = job.options.output.format == OutputFormat::kNdjson;
  std::string rows;
  std::string rejects;
  Ports ports;
  ports.rows = [&rows](const Rows& piece) {
    rows += piece.text;
    return rows.size() < kMostOutputBytes ? absl::OkStatus() : absl::CancelledError();
  };
  ports.rejects = [&rejects](std::span<const Reject> some) {
    for (const Reject& reject : some) rejects += reject.ToJson();
    return absl::OkStatus();
  };
  const EngineOptions options = {
      .workers = 1,
      .output = job.options.output,
      .clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(1'800'000'000))};
  const auto engine = Engine::Start(job.spec, ports, options);
  if (!engine.ok()) return CheckRefusal(job.Locate(engine.status()));
  absl::StatusOr<Producer> producer = (*engine)->NewProducer({.input = job.input});
  if (!producer.ok()) return CheckRefusal(producer.status());
  producer->Push(events).IgnoreError();
  const absl::Status status = (*engine)->Close();
  if (!status.ok()) return absl::IsInternal(status) ? status.ToString() : "";
  const Counters counted = (*engine)->counters();
  return Disagreement("events", Concat(counted.events),
                      Concat(counted.grouped + counted.filtered + counted.rejected)) +
         CheckJsonLines(rejects) + (rows_are_lines ? CheckJsonLines(rows) : "");
}

std::string CheckSpec(std::string_view input) {
  const size_t language = TakeChoice(input, 3);
  if (IsUnfitToRun(input)) return "";
  if (language == 1) return CheckRefusal(ParseAdverityScript(input, "script").status());
  if (language == 2) {
    const PipelineOrigin origin = {.variable = [](const std::string&) { return std::nullopt; }};
    return CheckRefusal(Pipeline::Parse(input, origin).status());
  }
  const absl::StatusOr<JobConfig> job = ParseJobConfig(TakePart(input));
  return job.ok() ? CheckRun(*job, input) : CheckRefusal(job.status());
}

}  // namespace

Target SpecTarget() {
  const std::string events =
      "~{\"t\":1736409600,\"k\":\"a\",\"v\":1.5}\n{\"t\":\"2025-01-09\",\"v\":\"7\"}\n{\"v\":[1]}";
  return {
      "spec",
      CheckSpec,
      {
          "0by: k\ntime: t\nevery: 1h30m\nslide: 30m\nlateness: 5 minutes\nlate: emit" + events,
          "0time: t\nevery: 1mo\ntz: Asia/Tehran\nfill: true\nwrap: w\nformat: json" + events,
          "0let: {x: v * 2}\nagg: {s: sum(x) if v > 1}\ncalc: r=1 / s\nhaving: r > 0" + events,
          "0agg: ['percentile(v, 99%)', 'topK(k, 2)', 'dict(k, v)', 'minBy(k, t)']" + events,
          "0agg: [stddev(v), 'approxPercentile(v, 5)', approxDistinct(k), collect(v)]" + events,
          "0by: &k [k, 'v.0']\nsort: -count,k\nlimit: 1\nformat: table\nnull: *k" + events,
          "0by: '\"a b\"'\nagg: [max(v), avg(v)]\nformat: csv\ndecimal: ','~a b;v\n=x;1.234,5",
          "0{encoding: latin1, delimiter: tab, time: t, every: 1w, time-format: '%Y'}~t\n2025",
          R"(1[["convertnumbers", {}], ["aggregate", {"key": ["a"], "subtable": "s",
              "presorted": true, "rules": [["n", "v", "len"], ["j", ["a", "v"], "json"]]}]])",
          R"(2{input: {batched: {child: {file: {paths: [a], scanner: {csv: {}}}},
                                 policy: {count: 2, period: 1s}}},
               pipeline: {processors: [{group_by: [{check: this.a > 1, processors: [
                 {archive: {format: tar}}, {compress: {algorithm: gzip}}, {resource: r}]}]}]},
               processor_resources: [{label: r, try: [{mapping: 'root = ${A:1}'}]}],
               output: {switch: {cases: [{output: {file: {path: 'a/${! @k }'}}}]}}})",
          R"(2{input: {broker: {inputs: [{stdin: {codec: lines}}, {generate: {mapping: root = 1}}]}},
               buffer: {system_window: {size: 1m, slide: 30s, timestamp_mapping: root = now()}},
               pipeline: {processors: [{group_by_value: {value: '${! this.k }'}}, {split: {}},
                 {aggregate: {by: k, agg: sum(v)}}]},
               output: {fallback: [{gcp_pubsub: {project: p, topic: t}}, {drop: {}}]}})",
      }};
}

}  // namespace weir::fuzz

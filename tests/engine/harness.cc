#include "tests/engine/harness.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <utility>

#include "engine/common/text.h"

namespace weir::test {
namespace {

std::vector<std::string> SplitAt(std::string_view text, std::string_view separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + separator.size(), text.size()));
  }
  return pieces;
}

bool SetSpecFlag(const std::string& flag, const std::string& text, Job& job) {
  const auto parsed = [&]<class T>(absl::StatusOr<T> result) {
    job.status.Update(result.status());
    return std::move(result).value_or(T{});
  };
  GroupSpec& spec = job.spec;
  const std::map<std::string, std::function<void()>> setters{
      {"by", [&] { spec.by = parsed(ParseFieldList(text)); }},
      {"agg", [&] { spec.aggregations.push_back(parsed(ParseAggregation(text))); }},
      {"where", [&] { spec.where = text; }},
      {"let", [&] { spec.let.push_back(parsed(ParseComputedField(text))); }},
      {"null", [&] { spec.nulls.push_back(text); }},
      {"every", [&] { spec.every = parsed(ParsePeriod(text)); }},
      {"slide", [&] { spec.slide = parsed(ParsePeriod(text)); }},
      {"time", [&] { spec.time = text; }},
      {"time-format", [&] { spec.time_format = text; }},
      {"tz", [&] { spec.time_zone = text; }},
      {"fill", [&] { spec.fill = true; }},
      {"lateness", [&] { spec.lateness = parsed(ParseDuration(text)); }},
      {"late", [&] { spec.late = text == "emit" ? LatePolicy::kEmit : LatePolicy::kReject; }},
      {"idle", [&] { spec.idle = parsed(ParseDuration(text)); }},
      {"max-ahead", [&] { spec.max_ahead = parsed(ParseDuration(text)); }},
      {"calc", [&] { spec.calc.push_back(parsed(ParseComputedField(text))); }},
      {"having", [&] { spec.having = text; }},
      {"sort", [&] { spec.sort = parsed(ParseSortKeys(text)); }},
      {"limit", [&] { spec.limit = std::stoul(text); }},
  };
  if (setters.contains(flag)) setters.at(flag)();
  return setters.contains(flag);
}

void SetRunFlag(const std::string& flag, const std::string& text, Job& job) {
  const std::map<std::string, ShardMode> shards{{"balanced", ShardMode::kBalanced},
                                                {"round-robin", ShardMode::kRoundRobin},
                                                {"key", ShardMode::kKey}};
  const std::map<std::string, OutputFormat> formats{{"json", OutputFormat::kJson},
                                                    {"csv", OutputFormat::kCsv},
                                                    {"table", OutputFormat::kTable},
                                                    {"none", OutputFormat::kNone}};
  EngineOptions& options = job.options;
  InputSpec& input = job.producer.input;
  const std::map<std::string, std::function<void()>> setters{
      {"workers", [&] { options.workers = std::stoi(text); }},
      {"shard", [&] { options.shard = shards.at(text); }},
      {"memory", [&] { options.memory_bytes = std::stoul(text); }},
      {"max-spill", [&] { options.max_spill_bytes = std::stoul(text); }},
      {"no-merge", [&] { options.merge = false; }},
      {"block", [&] { options.block_bytes = std::stoul(text); }},
      {"format", [&] { options.output.format = formats.at(text); }},
      {"wrap", [&] { options.output.wrap = text; }},
      {"raw-cells", [&] { options.output.raw_cells = true; }},
      {"name", [&] { job.producer.name = text; }},
      {"input-format",
       [&] { input.format = text == "csv" ? InputFormat::kCsv : InputFormat::kJson; }},
      {"records", [&] { input.records = text; }},
      {"delimiter", [&] { input.delimiter = text.at(0); }},
      {"decimal", [&] { input.decimal = text.at(0); }},
      {"encoding", [&] { input.encoding = text; }},
  };
  setters.at(flag)();
}

std::string JsonValue(const Value& value) {
  switch (value.kind()) {
    case Kind::kNull:
      return "null";
    case Kind::kBool:
      return value.as_bool() ? "true" : "false";
    case Kind::kInt:
      return std::to_string(value.as_int());
    case Kind::kDouble:
      return JsonDouble(value.as_double());
    case Kind::kString:
      return JsonString(value.text());
    default:
      return std::string(value.text());
  }
}

std::string JsonRow(const Row& row, const std::vector<std::string>& columns) {
  std::string members;
  if (row.window_end != absl::InfiniteFuture()) {
    members = ",\"window_start\":" + JsonTime(row.window_start) +
              ",\"window_end\":" + JsonTime(row.window_end);
  }
  for (size_t column = 0; column < row.values.size(); ++column) {
    members += "," + JsonString(columns.at(column)) + ":" + JsonValue(row.values[column]);
  }
  if (row.worker >= 0) members += ",\"worker\":" + std::to_string(row.worker);
  if (row.partial) members += ",\"partial\":true";
  return "{" + members.substr(1) + "}\n";
}

std::string Unindented(std::string_view text) {
  std::string result;
  for (const std::string& line : LinesOf(Trimmed(text))) {
    result += line.substr(std::min(line.find_first_not_of(' '), line.size())) + "\n";
  }
  return result;
}

template <class Feed>
Outcome RunWith(const Job& job, Feed feed) {
  Session session(job);
  Producer producer = session.NewProducer();
  absl::Status status = feed(producer);
  status.Update(producer.Close());
  Outcome outcome = session.Close();
  outcome.status.Update(status);
  return outcome;
}

void CheckOutcome(const Example& example, const Outcome& outcome, const char* way) {
  SCOPED_TRACE(way);
  EXPECT_OK(outcome.status);
  EXPECT_EQ(Unindented(outcome.text), Unindented(example.output));
  EXPECT_EQ(outcome.RejectedLines(), example.rejected) << outcome.Messages();
  EXPECT_TRUE(Mentions(outcome.Messages(), example.mentions));
  const Counters& counters = outcome.counters;
  EXPECT_EQ(counters.rejected, outcome.rejects.size());
  EXPECT_EQ(counters.events, counters.grouped + counters.filtered + counters.rejected);
}

}  // namespace

Job ParseJob(std::string_view flags) {
  Job job;
  for (const std::string& piece : SplitAt(Concat(" ", flags), " --")) {
    if (Trimmed(piece).empty()) continue;
    const std::string flag = piece.substr(0, piece.find(' '));
    const std::string text = piece.substr(std::min(flag.size() + 1, piece.size()));
    if (!SetSpecFlag(flag, text, job)) SetRunFlag(flag, text, job);
  }
  return job;
}

std::string Outcome::RejectedLines() const {
  std::string lines;
  for (const Reject& reject : rejects) {
    lines += Concat(lines.empty() ? "" : " ", ReasonName(reject.reason), ":", reject.line);
  }
  return lines;
}

std::string Outcome::Messages() const {
  std::string messages(status.message());
  for (const Reject& reject : rejects) messages += "\n" + reject.message;
  for (const std::string& warning : warnings) messages += "\n" + warning;
  return messages;
}

Session::Session(const Job& job, Ports ports) : producer_options_(job.producer) {
  if (!job.status.ok()) throw std::runtime_error(job.status.ToString());
  if (!ports.rows) ports.rows = [this](const Rows& rows) { return Record(rows); };
  if (!ports.rejects) {
    ports.rejects = [this](std::span<const Reject> rejects) {
      const std::lock_guard lock(mutex_);
      outcome_.rejects.insert(outcome_.rejects.end(), rejects.begin(), rejects.end());
      return absl::OkStatus();
    };
  }
  if (!ports.warning) {
    ports.warning = [this](std::string_view warning) {
      const std::lock_guard lock(mutex_);
      outcome_.warnings.emplace_back(warning);
    };
  }
  if (!ports.acknowledge) {
    ports.acknowledge = [this](std::string_view producer, uint64_t token) {
      const std::lock_guard lock(mutex_);
      outcome_.acknowledged.push_back(Concat(producer, ":", token));
    };
  }
  engine_ = Engine::Start(job.spec, std::move(ports), job.options).value();
  const std::lock_guard lock(mutex_);
  columns_ = engine_->columns();
}

Producer Session::NewProducer(const ProducerOptions& options) {
  return engine_->NewProducer(options).value();
}

absl::Status Session::Record(const Rows& rows) {
  const std::lock_guard lock(mutex_);
  outcome_.text += rows.text;
  for (const Row& row : rows.rows) outcome_.typed += JsonRow(row, columns_);
  return absl::OkStatus();
}

std::string Session::Emitted() {
  EXPECT_OK(engine_->Sync());
  const std::lock_guard lock(mutex_);
  return outcome_.text.substr(std::exchange(text_returned_, outcome_.text.size()));
}

Outcome Session::outcome() {
  const Counters counters = engine_->counters();
  const std::lock_guard lock(mutex_);
  outcome_.counters = counters;
  return outcome_;
}

Outcome Session::Close(Engine::Ending ending) {
  const absl::Status status = engine_->Close(ending);
  Outcome result = outcome();
  result.status = status;
  return result;
}

absl::Status StartStatus(const Job& job) {
  if (!job.status.ok()) return job.status;
  const auto ignore = [](const Rows&) { return absl::OkStatus(); };
  return Engine::Start(job.spec, {.rows = ignore}, job.options).status();
}

Outcome RunJob(const Job& job, std::string_view input) {
  return RunWith(job, [&](Producer& producer) { return producer.Push(input); });
}

absl::Status ReadAsFile(Producer& producer, std::string_view bytes) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), &std::fclose);
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), file.get());
  std::rewind(file.get());
  return producer.ReadFrom(fileno(file.get()));
}

void CheckExamples(std::initializer_list<Example> examples) {
  for (const Example& example : examples) {
    SCOPED_TRACE(Concat(example.flags, " on\n", example.input.substr(0, 300)));
    Job job = ParseJob(example.flags);
    if (const absl::Status status = StartStatus(job); !status.ok()) {
      ADD_FAILURE() << status;
      continue;
    }
    job.options.clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(1'800'000'000));
    CheckOutcome(example, RunJob(job, example.input), "in one push");

    const auto as_file = [&](Producer& producer) { return ReadAsFile(producer, example.input); };
    job.options.block_bytes = 16;
    CheckOutcome(example, RunWith(job, as_file), "as a file");

    const auto byte_by_byte = [&](Producer& producer) {
      absl::Status status;
      for (const char byte : example.input) status.Update(producer.Push({&byte, 1}));
      return status;
    };
    job.options.workers = 3;
    job.options.shard = ShardMode::kRoundRobin;
    job.options.block_bytes = 1;
    CheckOutcome(example, RunWith(job, byte_by_byte), "byte by byte");
  }
}

testing::AssertionResult Mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in: " << text;
}

std::vector<std::string> LinesOf(std::string_view text) { return SplitAt(text, "\n"); }

std::string Repeat(std::string_view text, size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || byte == '\n') json += '\\';
    json += byte == '\n' ? 'n' : byte;
  }
  return json + '"';
}

std::string JsonDouble(double number) {
  std::array<char, 400> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::string JsonTime(absl::Time time) {
  return absl::FormatTime("\"%Y-%m-%dT%H:%M:%E*SZ\"", time, absl::UTCTimeZone());
}

std::string Gzip(std::string_view bytes) {
  std::vector<uint8_t> plain(bytes.begin(), bytes.end());
  std::vector<uint8_t> packed(2 * bytes.size() + 1024);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->next_in = plain.data();
  stream->avail_in = plain.size();
  stream->next_out = packed.data();
  stream->avail_out = packed.size();
  EXPECT_EQ(isal_deflate_stateless(stream.get()), COMP_OK);
  return {packed.data(), stream->next_out};
}

std::string Zstd(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

}  // namespace weir::test

#include "tests/restart/simulation.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <set>
#include <thread>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::test {
namespace {

using Fault = SimulatedDisk::Fault;

constexpr int64_t kStart = 1'736'409'600;
constexpr int64_t kNow = kStart + 100'000;

// Each window and key has one row, and their counts add up.
void ExpectEachCountedOnce(const std::string& rows, uint64_t grouped) {
  std::set<std::string> groups;
  uint64_t total = 0;
  for (const std::string& row : LinesOf(rows)) {
    size_t keys_end = row.size();
    for (const char digit : {'0', '1', '2', '3', '4'}) {
      keys_end = std::min(keys_end, row.find(std::string("\"a") + digit + "\":"));
    }
    EXPECT_TRUE(groups.insert(row.substr(0, keys_end)).second) << row;
    total += std::stoul(row.substr(row.rfind("\"n\":") + 4));
  }
  EXPECT_EQ(total, grouped);
}

}  // namespace

Simulation::Simulation(int seed, bool lockstep)
    : random_(seed),
      lockstep_(lockstep),
      disk_(std::make_shared<SimulatedDisk>(seed)),
      clock_(std::make_shared<ManualClock>(absl::FromUnixSeconds(kNow))),
      restart_{.directory = "state",
               .every = absl::InfiniteDuration(),
               .journal_segment_bytes = 2000,
               .output = "rows",
               .errors = "rejects"} {
  if (random_.OneIn(4)) restart_.journal_name = "posted";
  ChooseJob();
  ChooseInputs();
  if (job_.options.output.format == OutputFormat::kNdjson && random_.OneIn(2)) {
    old_text_ = "from before\n";
    disk_->Put("rows", old_text_);
    disk_->Put("rejects", old_text_);
  }
}

void Simulation::ChooseJob() {
  const bool posted = !restart_.journal_name.empty();
  shape_ = {
      .events = lockstep_ ? random_.Pick({0, 3, 30, 30, 60, 90}) : random_.Pick({40, 150, 400}),
      .keys = random_.Pick({1, 4, 500}),
      .start = kStart};
  if (!posted) {
    shape_.framing = random_.Pick({Framing::kLines, Framing::kLines, Framing::kCsv, Framing::kCsv,
                                   Framing::kArray, Framing::kRecords, Framing::kDocuments});
  }
  flags_ = GenerateQuestion(random_);
  by_arrival_ = random_.OneIn(posted ? 3 : 12);
  if (by_arrival_) {
    flags_ += " --every 1s";
  } else if (!random_.OneIn(4)) {
    flags_ += random_.Pick(
        {" --time t --every 1m", " --time t --every 20s", " --time t --every 1m --slide 25s"});
    if (!random_.OneIn(3)) flags_ += random_.Pick({" --lateness 0s", " --lateness 30s"});
    shape_.anchored = shape_.events > 1 && random_.OneIn(4);
    if (shape_.anchored) flags_ += " --fill";
  }
  if (!by_arrival_) {
    flags_ += random_.Pick({"", "", "", "", " --sort -n", " --format csv", " --format json"});
  }
  if (shape_.framing == Framing::kRecords) flags_ += " --records data.Records";
  job_ = ParseJob(flags_);
  restart_.reading.input = job_.producer.input;
  restart_.stream = posted || job_.spec.lateness;
}

void Simulation::ChooseInputs() {
  if (!restart_.journal_name.empty()) {
    sources_.push_back(GenerateSource(random_, shape_, restart_.journal_name));
    uint64_t line = 0;
    for (Event& event : sources_[0].events) event.line = ++line;
    sources_[0].bytes.clear();
    for (const Event& event : sources_[0].events) sources_[0].bytes += event.text + "\n";
    return;
  }
  for (int count = random_.Pick({1, 1, 2, 3}); count > 0; --count) {
    const char* extension = shape_.framing == Framing::kCsv ? ".csv" : ".json";
    sources_.push_back(GenerateSource(random_, shape_, Concat("in", sources_.size(), extension)));
    const Source& source = sources_.back();
    disk_->Put(source.name,
               random_.OneIn(4) ? random_.Pick({Gzip, Zstd})(source.bytes) : source.bytes);
    restart_.inputs.push_back({source.name});
    restart_.inputs.back().info.st_mode = S_IFREG;
  }
}

EngineOptions Simulation::ChooseOptions() {
  EngineOptions options = job_.options;
  options.workers = lockstep_ ? 1 : random_.Pick({1, 2, 3, 5});
  options.shard = random_.Pick({ShardMode::kBalanced, ShardMode::kRoundRobin, ShardMode::kKey});
  options.block_bytes = random_.Pick({100, 700, 100'000});
  options.clock = clock_;
  options.disk = disk_;
  options.stream = restart_.stream;
  if (random_.OneIn(3)) options.memory_bytes = random_.Pick({1, 20'000, 100'000});
  return options;
}

void Simulation::BetweenReads(RestartableRun& run, StopFlag& stop, bool may_suspend) {
  if (lockstep_) run.engine().Sync().IgnoreError();
  if (by_arrival_) clock_->Advance(absl::Milliseconds(random_.Below(700)));
  if (lockstep_ && by_arrival_) run.engine().Sync().IgnoreError();
  if (random_.OneIn(3)) run.Save().IgnoreError();
  if (may_suspend && random_.OneIn(12)) stop.Raise();
}

absl::Status Simulation::PostRequests(RestartableRun& run, StopFlag& stop, bool may_suspend) {
  // A request that got no answer was taken whole, or not at all.
  const uint64_t taken = run.engine().counters().events;
  EXPECT_TRUE(taken == acknowledged_ || taken == sent_)
      << taken << " events, after " << acknowledged_ << " of " << sent_ << " were acknowledged";
  const std::vector<Event>& events = sources_[0].events;
  // From here on the client knows of them, so they may not be lost either.
  sent_ = acknowledged_ = taken;
  BetweenReads(run, stop, may_suspend);
  while (sent_ < events.size() && !stop.raised()) {
    std::string lines;
    for (int count = random_.Below(events.size() / 4 + 1); count >= 0 && sent_ < events.size();
         --count) {
      lines += events[sent_++].text + "\n";
    }
    absl::Status status = TryLater();
    while (IsTryLater(status)) status = run.journal()->TryPush(lines);
    WEIR_RETURN_IF_ERROR(status);
    if (random_.OneIn(3)) BetweenReads(run, stop, may_suspend);
    WEIR_RETURN_IF_ERROR(run.journal()->Sync());
    acknowledged_ = sent_;
    BetweenReads(run, stop, may_suspend);
  }
  return absl::OkStatus();
}

absl::Status Simulation::Run(RestartableRun& run, StopFlag& stop, bool may_suspend) {
  WEIR_RETURN_IF_ERROR(run.Begin());
  std::atomic<bool> reading = true;
  std::thread saver([&] {
    while (!lockstep_ && reading && run.Save().ok()) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  const absl::Status status =
      run.journal() != nullptr ? PostRequests(run, stop, may_suspend) : run.Read(stop);
  reading = false;
  saver.join();
  WEIR_RETURN_IF_ERROR(status);
  if (lockstep_) run.engine().Sync().IgnoreError();
  return stop.raised() ? run.Suspend() : run.Finish();
}

bool Simulation::Live(int faulty_change, Fault fault, bool may_suspend) {
  std::unique_ptr<RestartableRun> run;
  StopFlag stop;
  const bool slow = !lockstep_ && random_.OneIn(4);
  const auto between_reads = [&] {
    if (run != nullptr) BetweenReads(*run, stop, may_suspend);
  };
  const auto catch_up = [&] {
    if (lockstep_ && run != nullptr) run->engine().Sync().IgnoreError();
  };
  disk_->Begin(
      {faulty_change, fault, slow, !lockstep_ && random_.OneIn(2), between_reads, catch_up});
  if (by_arrival_) clock_->Advance(absl::Milliseconds(random_.Below(3000)));
  Ports ports{.rows = [slow, calls = 0](const Rows&) mutable {
    return slow && ++calls % 3 == 0 ? TryLater() : absl::OkStatus();
  }};
  auto opened = RestartableRun::Open(job_.spec, std::move(ports), ChooseOptions(), restart_);
  absl::Status status = opened.status();
  if (status.ok()) {
    run = *std::move(opened);
    const Counters before = run->engine().counters();
    status = Run(*run, stop, may_suspend);
    counters_ = run->engine().counters();
    resumed_midway_ |= before.resumed > 0 && before.resumed < counters_.events;
    run.reset();
  } else if (Mentions(Std(status.message()), "has finished, and takes no more")) {
    return true;
  }
  EXPECT_TRUE(status.ok() || disk_->met_fault()) << status;
  return status.ok() && !stop.raised();
}

void Simulation::LiveThroughFaults() {
  for (int lives = random_.Pick({2, 4, 8}); lives > 0; --lives) {
    const Fault fault = random_.Pick(
        {Fault::kKill, Fault::kPowerCut, Fault::kPowerCut, Fault::kOneFailure, Fault::kFull});
    // Most let the first checkpoint pass, which takes about this many changes.
    const int change = random_.Pick({1, 18, 18}) + random_.Below(random_.Pick({20, 40, 120}));
    if (Live(change, fault, /*may_suspend=*/true)) return;
  }
  EXPECT_TRUE(Live(0, Fault::kPowerCut));
}

// The model writes only NDJSON, so other formats are held to a plain run of the engine.
std::string Simulation::CleanText() const {
  Job job = job_;
  job.options.clock = clock_;
  Session session(job);
  std::vector<Producer> producers;
  for (const Source& source : sources_) {
    job.producer.name = job.producer.source = source.name;
    producers.push_back(session.NewProducer(job.producer));
  }
  for (size_t index = 0; index < sources_.size(); ++index) {
    EXPECT_OK(producers[index].Push(sources_[index].bytes));
    EXPECT_OK(producers[index].Close());
  }
  return session.Close().text;
}

void Simulation::CheckRejects(const Expected& expected) const {
  std::vector<std::string> lines = LinesOf(disk_->Get("rejects").value_or("missing"));
  if (restart_.stream && !old_text_.empty()) {
    ASSERT_EQ(lines.at(0) + "\n", old_text_);
    lines.erase(lines.begin());
  }
  ASSERT_EQ(lines.size(), expected.rejects.size());
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string& wanted = expected.rejects[index];
    const size_t colon = wanted.find(':');
    const size_t space = wanted.find(' ');
    const std::string reason = wanted.substr(space + 1, wanted.find(' ', space + 1) - space - 1);
    ASSERT_TRUE(lines[index].starts_with(Concat("{\"reason\":\"", reason, "\"")) &&
                lines[index].ends_with("\"}"))
        << lines[index] << " is not " << wanted;
    ASSERT_TRUE(Mentions(lines[index],
                         Concat("\"source\":\"", wanted.substr(0, colon),
                                "\",\"line\":", wanted.substr(colon + 1, space - colon - 1), ",")));
  }
}

void Simulation::CheckOutcome() {
  // Once it has finished, neither a power cut nor another run changes anything.
  const Counters counters = counters_;
  const std::optional<std::string> rows = disk_->Get("rows");
  const std::optional<std::string> checkpoint = disk_->Get("state/checkpoint");
  EXPECT_TRUE(Live(0, Fault::kPowerCut));
  EXPECT_TRUE(Live(0, Fault::kKill));
  EXPECT_EQ(disk_->Get("rows"), rows);
  EXPECT_EQ(disk_->Get("state/checkpoint"), checkpoint);

  GroupSpec spec = job_.spec;
  if (by_arrival_) spec.every.reset();
  const Expected expected = RunModel(spec, sources_, kNow);
  EXPECT_EQ(counters.grouped, expected.grouped);
  EXPECT_EQ(counters.filtered, expected.filtered);
  EXPECT_EQ(counters.rejected, expected.rejects.size());
  CheckRejects(expected);

  if (!restart_.stream && counters.events > 0 && counters.rejected == counters.events) {
    EXPECT_EQ(rows.value_or(""), old_text_);
    return;
  }
  const std::string kept = restart_.stream ? old_text_ : "";
  ASSERT_TRUE(rows && rows->starts_with(kept));
  const std::string text = rows->substr(kept.size());
  if (by_arrival_) return ExpectEachCountedOnce(text, expected.grouped);
  EXPECT_EQ(text,
            job_.options.output.format == OutputFormat::kNdjson ? expected.rows : CleanText());
}

}  // namespace weir::test

// Holds the engine to the reference model on random jobs.

#include "tests/engine/model.h"

#include <algorithm>

#include "engine/common/text.h"
#include "tests/engine/generator.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

struct Trial {
  explicit Trial(int seed) : random(seed), flags(GenerateQuestion(random)) {
    shape.events = random.Pick({0, 1, 2, 20, 100, 300});
    shape.keys = random.Pick({1, 4, 50});
    shape.start = random.Pick<int64_t>({-300, 1'736'409'600});
    now = shape.start + 100'000;
  }

  void AddWindows() {
    flags += random.Pick({" --time t --every 1m", " --time t --every 7s", " --time t --every 1h"});
  }
  void AddSlidingWindows() {
    flags += Concat(" --time t --every 1m --slide ", random.Pick({"5s", "30s", "25s", "1m"}));
  }
  void AddLateness() {
    flags += random.Pick({" --lateness 0s", " --lateness 5s", " --lateness 1m"});
  }

  void Prepare() {
    if (shape.framing == Framing::kRecords) flags += " --records data.Records";
    const int block = shape.events > 1000 ? 30'000 : random.Pick({1, 7, 64, 1000, 1 << 17});
    flags += Concat(" --block ", block);
    flags += Concat(" --workers ", random.Pick({1, 2, 3, 8}));
    flags += Concat(" --shard ", random.Pick({"balanced", "round-robin", "key"}));
    if (random.OneIn(2)) {
      flags += Concat(" --memory ",
                      random.Pick({1, 20'000, 200'000}) + (shape.events > 1000 ? 300'000 : 0));
    }
    job = ParseJob(flags);
    job.options.clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(now));
    for (int count = random.Pick({1, 1, 2, 3}); count > 0; --count) {
      const char* extension = shape.framing == Framing::kCsv ? ".csv" : ".json";
      sources.push_back(GenerateSource(random, shape, Concat(sources.size(), extension)));
    }
  }

  // In two members, which may part anywhere.
  std::string Pack(std::string_view bytes) {
    const auto pack = random.Pick({Gzip, Zstd});
    const size_t cut = random.Below(bytes.size() + 1);
    return pack(bytes.substr(0, cut)) + pack(bytes.substr(cut));
  }

  absl::Status Feed(Producer& producer, std::string_view bytes) {
    if (only_files || random.OneIn(2)) return ReadAsFile(producer, bytes);
    const size_t most = shape.events > 1000 ? 100'000 : random.Pick({3, 100, 100'000});
    absl::Status status;
    while (!bytes.empty()) {
      const std::string chunk(bytes.substr(0, random.Below(most)));
      status.Update(producer.Push(chunk));
      bytes.remove_prefix(chunk.size());
    }
    return status;
  }

  Outcome RunEngine() {
    Session session(job);
    std::vector<Producer> producers;
    for (const Source& source : sources) {
      job.producer.name = job.producer.source = source.name;
      producers.push_back(session.NewProducer(job.producer));
    }
    absl::Status status;
    for (size_t index = 0; index < sources.size(); ++index) {
      const std::string& bytes = sources[index].bytes;
      status.Update(Feed(producers[index], random.OneIn(5) ? Pack(bytes) : bytes));
      status.Update(producers[index].Close());
    }
    Outcome outcome = session.Close();
    outcome.status.Update(status);
    return outcome;
  }

  Random random;
  std::string flags;
  Shape shape;
  int64_t now = 0;
  bool only_files = false;
  Job job;
  std::vector<Source> sources;
};

void ExpectSameLines(const std::vector<std::string>& got, const std::vector<std::string>& wanted) {
  const auto [ours, theirs] = std::mismatch(got.begin(), got.end(), wanted.begin(), wanted.end());
  EXPECT_EQ(ours == got.end() ? "nothing" : *ours, theirs == wanted.end() ? "nothing" : *theirs)
      << "at " << ours - got.begin() << " of " << wanted.size();
}

void ExpectSameFates(const Outcome& outcome, const Expected& expected) {
  EXPECT_OK(outcome.status);
  std::vector<std::string> rejects;
  for (const Reject& each : outcome.rejects) {
    rejects.push_back(
        Concat(each.source, ":", each.line, " ", ReasonName(each.reason), " ", each.event));
  }
  ExpectSameLines(rejects, expected.rejects);
  const Counters& counters = outcome.counters;
  EXPECT_EQ(counters.grouped, expected.grouped);
  EXPECT_EQ(counters.filtered, expected.filtered);
  EXPECT_EQ(counters.rejected, expected.rejects.size());
  EXPECT_EQ(counters.events, counters.grouped + counters.filtered + counters.rejected);
  EXPECT_EQ(counters.rows, LinesOf(outcome.text).size());
  ExpectSameLines(LinesOf(outcome.typed), LinesOf(outcome.text));
}

void ExpectSameRows(const Trial& /*trial*/, const Outcome& outcome, const Expected& expected) {
  ExpectSameLines(LinesOf(outcome.text), LinesOf(expected.rows));
}

// A line for each window and key, with the total of `n` over its rows.
std::vector<std::string> Totals(const std::string& rows) {
  std::map<std::string, int> totals;
  for (const std::string& row : LinesOf(rows)) {
    size_t keys_end = row.size();
    for (const char* first : {"\"a0\":", "\"a1\":", "\"a2\":", "\"a3\":", "\"a4\":"}) {
      keys_end = std::min(keys_end, row.find(first));
    }
    totals[row.substr(0, keys_end)] += std::stoi(row.substr(row.rfind("\"n\":") + 4));
  }
  std::vector<std::string> lines;
  lines.reserve(totals.size());
  for (const auto& [group, total] : totals) lines.push_back(Concat(group, total));
  return lines;
}

using Check = void (*)(const Trial&, const Outcome&, const Expected&);

void ForEachSeed(int seeds, void (*arrange)(Trial&), Check check = ExpectSameRows) {
  for (int seed = 1; seed <= Seeds(seeds) && !testing::Test::HasFailure(); ++seed) {
    Trial trial(seed);
    arrange(trial);
    trial.Prepare();
    SCOPED_TRACE(Concat("seed ", seed, ": ", trial.flags));
    const Expected expected = RunModel(trial.job.spec, trial.sources, trial.now);
    const Outcome outcome = trial.RunEngine();
    ExpectSameFates(outcome, expected);
    check(trial, outcome, expected);
  }
}

void AnyFraming(Trial& trial) {
  trial.shape.framing =
      trial.random.Pick({Framing::kLines, Framing::kLines, Framing::kArray, Framing::kCsv});
}

TEST(AgainstModel, Lines) {
  ForEachSeed(80, [](Trial&) {});
}

TEST(AgainstModel, ArraysRecordsAndDocuments) {
  ForEachSeed(80, [](Trial& trial) {
    trial.shape.framing =
        trial.random.Pick({Framing::kArray, Framing::kRecords, Framing::kDocuments});
  });
}

TEST(AgainstModel, Csv) {
  ForEachSeed(80, [](Trial& trial) { trial.shape.framing = Framing::kCsv; });
}

// Workers read only the middle of a file by themselves, so it needs some size.
TEST(AgainstModel, RangesOfFiles) {
  ForEachSeed(16, [](Trial& trial) {
    trial.only_files = true;
    trial.shape.framing = trial.random.Pick({Framing::kLines, Framing::kCsv, Framing::kCsv});
    trial.shape.events = trial.shape.framing == Framing::kCsv ? 1000 : 500;
    if (trial.random.OneIn(2)) return;
    trial.AddWindows();
    trial.AddLateness();
  });
}

TEST(AgainstModel, Windows) {
  ForEachSeed(40, [](Trial& trial) {
    AnyFraming(trial);
    trial.AddWindows();
  });
}

TEST(AgainstModel, SlidingWindows) {
  ForEachSeed(30, [](Trial& trial) {
    trial.AddSlidingWindows();
    if (trial.random.OneIn(2)) trial.AddLateness();
  });
}

TEST(AgainstModel, FilledWindows) {
  ForEachSeed(40, [](Trial& trial) {
    trial.shape.anchored = true;
    trial.shape.events = trial.random.Pick({2, 5, 30});
    trial.random.OneIn(3) ? trial.AddSlidingWindows() : trial.AddWindows();
    if (trial.random.OneIn(2)) trial.AddLateness();
    trial.flags += " --fill";
  });
}

TEST(AgainstModel, LateAndFutureEvents) {
  ForEachSeed(60, [](Trial& trial) {
    AnyFraming(trial);
    trial.AddWindows();
    trial.AddLateness();
    trial.flags += " --max-ahead 2m";
    if (trial.random.OneIn(2)) trial.now = trial.shape.start + 300;
  });
}

TEST(AgainstModel, BlocksThatCloseManyWindows) {
  ForEachSeed(6, [](Trial& trial) {
    trial.shape.events = 1500;
    trial.flags += " --time t --every 1s";
    trial.AddLateness();
    trial.flags += trial.random.Pick({"", "", " --sort -n --limit 2"});
  });
}

TEST(AgainstModel, LateEventsGoIntoFurtherRows) {
  const auto arrange = [](Trial& trial) {
    trial.random.OneIn(3) ? trial.AddSlidingWindows() : trial.AddWindows();
    trial.AddLateness();
    trial.flags += " --late emit";
  };
  ForEachSeed(40, arrange, [](const Trial& trial, const Outcome& outcome, const Expected& on_time) {
    GroupSpec patient = trial.job.spec;
    patient.lateness.reset();
    ExpectSameLines(Totals(outcome.text), Totals(RunModel(patient, trial.sources, 0).rows));
    if (patient.slide) return;
    std::vector<std::string> rows = LinesOf(outcome.text);
    std::erase_if(rows, [](const std::string& row) { return row.ends_with("\"partial\":true}"); });
    ExpectSameLines(rows, LinesOf(on_time.rows));
  });
}

TEST(AgainstModel, SortAndLimit) {
  ForEachSeed(50, [](Trial& trial) {
    Random& random = trial.random;
    if (random.OneIn(2)) trial.AddWindows();
    trial.flags += random.Pick({" --by k --sort k", " --by k,m --sort -n,-k", " --sort a0",
                                " --sort -a0,n", " --sort -n", ""});
    trial.flags += random.Pick({"", " --limit 1", " --limit 7"});
  });
}

TEST(AgainstModel, ManyGroups) {
  ForEachSeed(3, [](Trial& trial) {
    AnyFraming(trial);
    trial.shape.events = 12'000;
    trial.shape.keys = 40'000;
    trial.flags += " --by k";
    trial.flags += trial.random.Pick({"", " --sort -n --limit 5000", " --time t --every 5m"});
  });
}

// The model cannot say what damaged bytes mean, but every way of running must agree on it.
TEST(AgainstOneWorker, DamagedInput) {
  for (int seed = 1; seed <= Seeds(150) && !HasFailure(); ++seed) {
    Trial trial(seed);
    Random& random = trial.random;
    trial.shape.framing = random.Pick({Framing::kLines, Framing::kArray, Framing::kRecords,
                                       Framing::kDocuments, Framing::kCsv, Framing::kCsv});
    trial.shape.events = random.OneIn(15) ? 900 : random.Pick({1, 3, 20});
    trial.Prepare();
    trial.sources.resize(1);
    Source& source = trial.sources[0];
    for (int count = random.Pick({1, 2, 10}); count > 0; --count) {
      source.bytes.replace(
          random.Below(source.bytes.size() + 1), random.Below(3),
          random.Pick({"", "\"", "\"", "\n", "\r", ",", "\\", "{", "}", "[", "]", "\xFF"}));
    }
    if (random.OneIn(2)) source.name = "unnamed";
    SCOPED_TRACE(Concat("seed ", seed, ": ", trial.flags, " on\n", source.bytes.substr(0, 400)));
    const Outcome outcome = trial.RunEngine();
    trial.job.options = {.workers = 1, .block_bytes = size_t{1} << 20};
    const Outcome plain = RunJob(trial.job, source.bytes);
    ASSERT_EQ(outcome.status.code(), plain.status.code()) << outcome.status << plain.status;
    EXPECT_EQ(outcome.text, plain.text);
    EXPECT_EQ(outcome.RejectedLines(), plain.RejectedLines());
  }
}

TEST(AgainstModel, UnmergedRowsAddUp) {
  const auto arrange = [](Trial& trial) {
    if (trial.random.OneIn(2)) trial.AddWindows();
    trial.flags += " --no-merge";
  };
  ForEachSeed(40, arrange, [](const Trial& trial, const Outcome& outcome, const Expected& merged) {
    ExpectSameLines(Totals(outcome.text), Totals(merged.rows));
    if (trial.job.options.shard != ShardMode::kKey) return;
    std::vector<std::string> rows = LinesOf(outcome.text);
    for (std::string& row : rows) row = row.substr(0, row.rfind(",\"worker\":")) + "}";
    std::vector<std::string> wanted = LinesOf(merged.rows);
    std::sort(rows.begin(), rows.end());
    std::sort(wanted.begin(), wanted.end());
    ExpectSameLines(rows, wanted);
  });
}

}  // namespace
}  // namespace weir::test

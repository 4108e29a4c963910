// Each folder `versionN` holds what a crash left of the job below, in that format version. Every
// later release must go on from it, so neither the folders nor the job may change.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "engine/common/text.h"
#include "tests/engine/harness.h"
#include "tests/restart/simulated_disk.h"
#include "weir/restartable.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

std::string FixtureFlags() {
  std::string flags =
      "--by k --time t --every 1m --slide 30s --lateness 10s --late emit --format csv"
      " --agg count() --agg approxDistinct(id)";
  for (const char* call : {"countNotNull(v)",
                           "sum(n)",
                           "sum(huge)",
                           "average(n)",
                           "min(n)",
                           "max(k)",
                           "first(v)",
                           "firstNotNull(v)",
                           "last(v)",
                           "lastNotNull(v)",
                           "collect(v)",
                           "collectNotNull(v)",
                           "collectDistinct(v)",
                           "collectDistinctNotNull(v)",
                           "countDistinct(v)",
                           "median(n)",
                           "percentile(n, 90)",
                           "approxPercentile(n, 90)",
                           "stddev(one)",
                           "variance(one)",
                           "topK(v, 2)",
                           "minBy(v, n)",
                           "maxBy(v, n)",
                           "dict(k, v)"}) {
    flags += Concat(" --agg ", call, " if n != null");
  }
  return flags;
}

std::string FixtureEvents(int from_second, int to_second) {
  const std::vector<std::string> values = {"null", "true", "-7", "0.25", "\"é\"", "[1,{}]"};
  std::string lines = "broken\n";
  for (int second = from_second; second < to_second; second += 3) {
    lines += Concat(R"({"t":)", second % 27 == 0 ? second - 50 : second, R"(,"k":")", second % 2,
                    R"(","id":)", second, R"(,"n":)", second % 11, second % 4 == 0 ? ".5" : "",
                    R"(,"one":1,"huge":)", second % 9 == 0 ? "-" : "", "9223372036854775807",
                    R"(,"v":)", values[second / 6 % 6], "}\n");
  }
  // Enough for a sketch to change its form.
  for (int id = 0; id < 3000 && from_second == 100; ++id) {
    lines += Concat(R"({"t":)", to_second, R"(,"k":"0","id":)", id, "}\n");
  }
  return lines;
}

class FixtureRun {
 public:
  absl::Status Begin() {
    Job job = ParseJob(FixtureFlags());
    job.options.disk = disk;
    job.options.clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(1000));
    RestartOptions restart{.directory = "state",
                           .every = absl::InfiniteDuration(),
                           .inputs = {{"in.ndjson"}},
                           .journal_name = "posted",
                           .journal_segment_bytes = 1000,
                           .output = "rows.csv",
                           .errors = "rejects.ndjson",
                           .stream = true};
    restart.inputs[0].info.st_mode = S_IFREG;
    auto opened = RestartableRun::Open(job.spec, {}, job.options, restart);
    if (!opened.ok()) return opened.status();
    run = *std::move(opened);
    StopFlag stop;
    const absl::Status begun = run->Begin();
    return begun.ok() ? run->Read(stop) : begun;
  }

  void Post(const std::string& lines) const {
    ASSERT_OK(run->engine().Sync());
    ASSERT_OK(run->journal()->TryPush(lines));
    ASSERT_OK(run->journal()->Sync());
  }

  void RunToTheCrash() {
    disk->Put("in.ndjson", "{\"t\":99,\"k\":\"0\"}\n");
    ASSERT_OK(Begin());
    Post(FixtureEvents(100, 170));
    ASSERT_OK(run->Save());
    Post(FixtureEvents(170, 195));
    ASSERT_OK(run->engine().Sync());
  }

  void RunToTheEnd() const {
    Post(FixtureEvents(195, 230));
    ASSERT_OK(run->Finish());
  }

  std::shared_ptr<SimulatedDisk> disk = std::make_shared<SimulatedDisk>(1);
  std::unique_ptr<RestartableRun> run;
};

TEST(FormatVersions, EachGoesOnAsACleanRunWould) {
  FixtureRun clean;
  ASSERT_NO_FATAL_FAILURE(clean.RunToTheCrash());
  clean.RunToTheEnd();
  for (const char* version : {"version1"}) {
    FixtureRun resumed;
    const fs::path folder = fs::path(WEIR_FIXTURES) / version;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_directory()) continue;
      std::ifstream file(entry.path());
      resumed.disk->Put(entry.path().lexically_relative(folder),
                        {std::istreambuf_iterator<char>(file), {}});
    }
    ASSERT_OK(resumed.Begin());
    resumed.RunToTheEnd();
    EXPECT_GT(resumed.run->engine().counters().resumed, 3000);
    EXPECT_EQ(resumed.disk->Get("rows.csv"), clean.disk->Get("rows.csv"));
    EXPECT_EQ(LinesOf(*resumed.disk->Get("rejects.ndjson")).size(), 3);
  }
}

// For a new version: run it with --gtest_also_run_disabled_tests, and rename the folder `new`.
TEST(FormatVersions, DISABLED_WriteTheCurrentOne) {
  FixtureRun crashed;
  ASSERT_NO_FATAL_FAILURE(crashed.RunToTheCrash());
  const fs::path folder = fs::path(WEIR_FIXTURES) / "new";
  fs::create_directories(folder / "state");
  for (const auto& [path, bytes] : crashed.disk->All()) std::ofstream(folder / path) << bytes;
}

}  // namespace
}  // namespace weir::test

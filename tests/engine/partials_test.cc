#include "weir/partials.h"

#include <algorithm>

#include "engine/common/text.h"
#include "tests/engine/generator.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

Job WritingPartials(std::string_view flags, PartialsSpec partials = {}) {
  Job job = ParseJob(flags);
  job.options.output = {.format = OutputFormat::kPartials, .partials = partials};
  return job;
}

std::string PartialsOf(std::string_view flags, std::string_view input, PartialsSpec partials = {}) {
  const Outcome outcome = RunJob(WritingPartials(flags, partials), input);
  EXPECT_OK(outcome.status);
  return outcome.text;
}

std::vector<std::string_view> EachPartial(std::string_view bytes) {
  std::vector<std::string_view> partials;
  for (; !bytes.empty(); bytes.remove_prefix(partials.back().size())) {
    partials.push_back(bytes.substr(0, ReadPartialInfo(bytes).value().bytes));
  }
  return partials;
}

std::string SplitOf(std::string_view bytes, uint32_t split) {
  std::string kept;
  for (const std::string_view partial : EachPartial(bytes)) {
    if (ReadPartialInfo(partial)->split == split) kept += partial;
  }
  return kept;
}

struct Merge {
  explicit Merge(const Job& job) {
    const auto keep = [this](const Rows& rows) {
      text += rows.text;
      return absl::OkStatus();
    };
    merger = Merger::Start(job.spec, {.rows = keep}, job.options).value();
  }

  // The rows, or else the failure.
  std::string Of(const std::vector<std::string>& files) {
    absl::Status status;
    for (const std::string& file : files) {
      for (size_t at = 0; at < file.size(); at += 1000)
        status.Update(merger->Push("file", file.substr(at, 1000)));
      status.Update(merger->EndFile("file"));
    }
    status.Update(merger->Close());
    return status.ok() ? text : status.ToString();
  }

  std::string text;
  std::unique_ptr<Merger> merger;
};

std::vector<std::string> InThreeParts(const std::string& input, Random& random) {
  const auto cut = [&] { return input.find('\n', random.Below(input.size())) + 1; };
  const auto [first, second] = std::minmax({cut(), cut()});
  return {input.substr(0, first), input.substr(first, second - first), input.substr(second)};
}

TEST(Partials, MergeToTheRowsOfOneEngine) {
  for (int seed = 1; seed <= Seeds(30); ++seed) {
    Random random(seed);
    const std::string input = WideEvents(random, 400, 30);
    std::string flags = random.Pick({"", "--by k", "--by k,v", "--by k --where t > 380"});
    flags += random.Pick({"", " --time t --every 1m", " --time t --every 1m --slide 25s",
                          " --time t --every 7s --fill --wrap rows"});
    flags += random.Pick({"", " --sort -a0,a2 --limit 4", " --having a0 > 2 --calc twice=a0 * 2"});
    SCOPED_TRACE(Concat("seed ", seed, ": ", flags));
    flags +=
        EveryAggregation() + " --workers 3 --block 2000" + random.Pick({"", " --memory 50000"});
    const std::string wanted = RunJob(ParseJob(flags), input).text;
    const bool numbered = random.OneIn(2);
    const std::string of_rows = flags;
    if (const size_t wrap = flags.find(" --wrap rows"); wrap != kNotFound) flags.erase(wrap, 12);
    std::vector<std::string> files;
    for (const std::string& part : InThreeParts(input, random)) {
      const auto source = numbered ? std::optional<uint32_t>(files.size() * 30'000) : std::nullopt;
      files.push_back(PartialsOf(flags, part, {source, random.Pick({1U, 3U})}));
    }
    if (numbered) std::swap(files[0], files[2]);
    EXPECT_TRUE(Merge(ParseJob(of_rows)).Of(files) == wanted);
    EXPECT_TRUE(Merge(ParseJob(of_rows)).Of({files[0] + files[1] + files[2]}) == wanted);
    const std::string further =
        Merge(WritingPartials(flags, {.splits = 2})).Of({files[0], files[1]});
    EXPECT_TRUE(Merge(ParseJob(of_rows)).Of({SplitOf(further, 1), SplitOf(further, 0), files[2]}) ==
                wanted);
  }
}

TEST(Partials, OfVeryManySmallWindows) {
  Random random(1);
  const std::string input = WideEvents(random, 6000, 3, 2);
  const std::string flags = "--by k --agg collect(v) --time t --every 1s --workers 1 --block 9000";
  EXPECT_TRUE(Merge(ParseJob(flags)).Of({PartialsOf(flags, input, {.splits = 2})}) ==
              RunJob(ParseJob(flags), input).text);
}

TEST(Partials, SplitsHoldEachKeyOnceAndAreSmallEnoughForMessages) {
  Random random(1);
  const std::string flags = "--by id,k --agg collect(huge) --agg last(k) --workers 2";
  const std::string input = WideEvents(random, 15'000, 1000);
  const std::string partials = PartialsOf(flags, input, {.splits = 2});
  EXPECT_GT(EachPartial(partials).size(), 5);
  for (const std::string_view partial : EachPartial(partials)) EXPECT_LT(partial.size(), 300'000);
  std::vector<std::string> rows = LinesOf(Merge(ParseJob(flags)).Of({SplitOf(partials, 0)}));
  EXPECT_NEAR(rows.size(), 7500, 500);
  for (const std::string& row : LinesOf(Merge(ParseJob(flags)).Of({SplitOf(partials, 1)})))
    rows.push_back(row);
  std::vector<std::string> wanted = LinesOf(RunJob(ParseJob(flags), input).text);
  std::sort(rows.begin(), rows.end());
  std::sort(wanted.begin(), wanted.end());
  EXPECT_TRUE(rows == wanted);
}

TEST(Partials, AnyCutDamageOrGapIsRefused) {
  const std::string flags = "--by k --time t --every 1m --workers 1";
  const std::string whole = PartialsOf(flags, "{\"t\":0,\"k\":1}\n{\"t\":60}\n{\"t\":120}\n");
  const auto refused = [&](const std::string& bytes) {
    return Merge(ParseJob(flags)).Of({bytes}).starts_with("DATA_LOSS: file: ");
  };
  EXPECT_FALSE(refused(whole));
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 1;
    EXPECT_TRUE(refused(damaged)) << at;
    EXPECT_TRUE(refused(whole.substr(0, at))) << at;
  }
  for (const std::string_view partial : EachPartial(whole)) {
    const auto at = static_cast<size_t>(partial.data() - whole.data());
    EXPECT_TRUE(refused(std::string(whole).erase(at, partial.size())));
    EXPECT_TRUE(refused(std::string(whole).insert(at, partial)));
  }
  EXPECT_TRUE(
      Mentions(Merge(ParseJob("--by k --time t --every 2m")).Of({whole}), "--every differs"));
  EXPECT_EQ(ReadPartialSpec(whole).value().by, std::vector<std::string>{"k"});
}

TEST(Partials, OfAnInterruptedRunGiveRowsThatSaySo) {
  Session session(WritingPartials("--by k"));
  Producer producer = session.NewProducer();
  ASSERT_OK(producer.Push("{\"k\":1}\n"));
  EXPECT_EQ(Merge(ParseJob("--by k")).Of({session.Close(Engine::Ending::kInterrupted).text}),
            "{\"k\":1,\"count\":1,\"partial\":true}\n");
}

TEST(Partials, MergeAsAStreamWhoseWritersRestart) {
  const std::string flags = "--agg v=collect(v) --time t --every 1s --fill";
  Merge merge(ParseJob(flags));
  const auto add = [&](uint32_t source, std::string_view events) {
    const std::string partials = PartialsOf(flags, events, {source});
    ASSERT_OK(merge.merger->Add("topic", EachPartial(partials)[0]));
  };
  const auto emitted = [&](int64_t seconds) {
    EXPECT_OK(merge.merger->EmitUpTo(absl::FromUnixSeconds(seconds)));
    std::string values;
    for (const std::string& row : LinesOf(std::exchange(merge.text, {})))
      values += row.substr(row.find("\"v\":") + 4);
    return values;
  };
  add(1, R"({"t":0,"v":"d"})");
  add(0, R"({"t":0,"v":"a"})"
         "\n"
         R"({"t":0,"v":"b"})");
  add(0, R"({"t":0,"v":"c"})");
  EXPECT_EQ(emitted(0), "");
  EXPECT_EQ(emitted(2), R"(["a","b","c","d"]}[]})");
  add(1, R"({"t":0,"v":"e"})");
  EXPECT_EQ(emitted(2), R"(["e"],"partial":true})");
}

}  // namespace
}  // namespace weir::test

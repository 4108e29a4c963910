#include "weir/checkpoint.h"

#include <optional>
#include <utility>

#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "tests/engine/harness.h"
#include "tests/restart/simulated_disk.h"

namespace weir::test {
namespace {

// An embedder that keeps its rows in a string, and that string's length in its checkpoints.
class Host {
 public:
  absl::Status Start(std::string_view flags) {
    engine_.reset();
    producer.reset();
    Job job = ParseJob(flags);
    job.options.clock = clock;
    Ports ports{.rows =
                    [this](const Rows& rows) {
                      text += rows.text;
                      return absl::OkStatus();
                    },
                .rejects =
                    [this](std::span<const Reject> rejects) {
                      for (const Reject& reject : rejects) {
                        text += Concat(ReasonName(reject.reason), ":", reject.line, "\n");
                      }
                      return absl::OkStatus();
                    }};
    const auto saved = directory_.Load();
    if (!saved.ok()) return saved.status();
    if (*saved) cut = (*saved)->cut();
    text.resize(cut.host.empty() ? 0 : std::stoul(cut.host));
    auto engine = *saved ? (*saved)->Restore(job.spec, ports, job.options)
                         : Engine::Start(job.spec, ports, job.options);
    if (!engine.ok()) return engine.status();
    engine_ = *std::move(engine);
    job.producer.id = "feed";
    job.producer.replays = replays;
    if (!cut.finished) producer = engine_->NewProducer(job.producer).value();
    return absl::OkStatus();
  }

  absl::Status Save(bool suspend = true) {
    const auto at_cut = [this](Cut& now) {
      now.host = std::to_string(text.size());
      return absl::OkStatus();
    };
    return directory_.Save(*engine_, {at_cut, suspend});
  }

  Engine& engine() { return *engine_; }

  std::shared_ptr<SimulatedDisk> disk = std::make_shared<SimulatedDisk>(1);
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(6000));
  bool replays = false;
  std::string text;
  Cut cut;
  std::optional<Producer> producer;

 private:
  CheckpointDirectory directory_ = CheckpointDirectory::Open("state", disk).value();
  std::unique_ptr<Engine> engine_;
};

TEST(Checkpoints, TellAProducerWhereToGoOn) {
  Host host;
  ASSERT_OK(host.Start("--agg collect(v) --workers 3"));
  ASSERT_OK(host.producer->Push("{\"v\":1}\n", 10));
  ASSERT_OK(host.producer->Push("{\"v\":2}\n{\"v\"", 11));
  ASSERT_OK(host.Save());
  EXPECT_TRUE(absl::IsCancelled(host.producer->Push(":3}\n")));

  ASSERT_OK(host.Start("--agg collect(v) --workers 1"));
  const Position position = host.cut.positions.at("feed");
  EXPECT_EQ(position.offset, 16);
  EXPECT_EQ(position.lines, 2);
  EXPECT_EQ(position.token, 10);
  EXPECT_FALSE(position.ended);
  EXPECT_TRUE(absl::IsInvalidArgument(host.engine().NewProducer({.id = "feed"}).status()));
  ASSERT_OK(host.producer->Push("{\"v\":3}\noops\n"));
  ASSERT_OK(host.engine().Close());
  ASSERT_OK(host.Save());
  EXPECT_EQ(host.text, "syntax:4\n{\"collect_v\":[1,2,3]}\n");
  EXPECT_EQ(host.engine().counters().resumed, 2);

  ASSERT_OK(host.Start("--agg collect(v)"));
  EXPECT_TRUE(host.cut.finished && host.cut.positions.at("feed").ended);
  ASSERT_OK(host.engine().Close());
  EXPECT_EQ(host.text, "syntax:4\n{\"collect_v\":[1,2,3]}\n");
}

TEST(Checkpoints, MayFallAfterAnyByte) {
  const std::initializer_list<std::pair<const char*, std::string_view>> inputs = {
      {"", "\xEF\xBB\xBF{\"k\":1}\r\n\n[]\n{\"k\":2}"},
      {"", "[ {\"k\":1} ,\n7, {\"k\":\"]\"}]\n[][{\"k\":1}]"},
      {"", "{\n\"k\":1}{\"k\":2}\n{\"k\":tru} {\"k\":1}"},
      {" --records r", "{\"a\":[1],\"r\":[{\"k\":1},\n{\"k\":2}]}\n{\"no\":\n1}{\"r\":[{}]}"},
      {" --name a.csv", "title\nk,v\n\"a\nb\",1\r\nx\n\"\"\"\",2"},
  };
  for (const auto& [flags, input] : inputs) {
    std::string clean;
    for (size_t cut = 0; cut <= input.size(); ++cut) {
      Host host;
      host.replays = true;
      for (const std::string_view part : {input.substr(0, cut), input}) {
        ASSERT_OK(host.Start(Concat("--by k --workers 1", flags)));
        ASSERT_OK(host.producer->Push(part));
        ASSERT_OK(host.cut.host.empty() ? host.Save() : host.engine().Close());
      }
      if (cut == 0) clean = host.text;
      ASSERT_EQ(host.text, clean) << "after " << input.substr(0, cut);
    }
    EXPECT_TRUE(Mentions(clean, "syntax:"));
  }
}

TEST(Checkpoints, MayFallInsideAnOversizeEvent) {
  const std::string input =
      "{}\n{\"k\":\"" + std::string(kMaxEventBytes + 9000, 'x') + "\"}\n7\n{}\n";
  Host host;
  host.replays = true;
  ASSERT_OK(host.Start("--block 10000000"));
  ASSERT_OK(host.producer->Push(std::string_view(input).substr(0, input.size() - 100)));
  ASSERT_OK(host.Save());
  EXPECT_EQ(host.text, "limit:2\n");
  ASSERT_OK(host.Start("--block 10000000"));
  ASSERT_OK(ReadAsFile(*host.producer, input));
  ASSERT_OK(host.engine().Close());
  EXPECT_EQ(host.text, "limit:2\nsyntax:3\n{\"count\":2}\n");
}

TEST(Checkpoints, HoldAGroupOfAnySize) {
  const std::string text(size_t{5} << 20, 'x');
  Host host;
  ASSERT_OK(host.Start("--agg last(v)"));
  ASSERT_OK(host.producer->PushEvent("{\"v\":\"" + text + "\"}"));
  ASSERT_OK(host.Save());
  ASSERT_OK(host.Start("--agg last(v)"));
  ASSERT_OK(host.engine().Close());
  EXPECT_TRUE(host.text == "{\"last_v\":\"" + text + "\"}\n");
}

TEST(Checkpoints, KeepTheHeaderThatALiveRunWouldHaveWritten) {
  Host host;
  ASSERT_OK(host.Start("--every 1m --format csv"));
  ASSERT_OK(host.producer->Push("{}\n"));
  ASSERT_OK(host.Save());
  host.clock->Advance(absl::Hours(1));
  ASSERT_OK(host.Start("--every 1m --format csv"));
  ASSERT_OK(host.engine().Sync());
  EXPECT_EQ(
      host.text,
      "window_start,window_end,count,partial\n1970-01-01T01:40:00Z,1970-01-01T01:41:00Z,1,\n");
}

TEST(Checkpoints, NoticeAReplayThatEndsTooSoon) {
  Host host;
  host.replays = true;
  ASSERT_OK(host.Start(""));
  ASSERT_OK(host.producer->Push("{}\n{}\n"));
  ASSERT_OK(host.Save());
  ASSERT_OK(host.Start(""));
  ASSERT_OK(host.producer->Push("{}\n"));
  EXPECT_TRUE(absl::IsDataLoss(host.producer->Close()));
}

TEST(Checkpoints, StopEventTimeWhileNothingRuns) {
  constexpr std::string_view kFlags = "--time t --every 1m --lateness 0s --format csv";
  Host host;
  ASSERT_OK(host.Start(kFlags));
  ASSERT_OK(host.producer->Push("{\"t\":1}\n{\"t\":60}\n"));
  ASSERT_OK(host.Save());
  host.clock->Advance(absl::Hours(5));
  ASSERT_OK(host.Start(kFlags));
  ASSERT_OK(host.engine().Sync());
  ASSERT_OK(host.producer->Push("{\"t\":2}\n{\"t\":61}\n"));
  ASSERT_OK(host.engine().Sync());
  host.clock->Advance(absl::Minutes(2));
  ASSERT_OK(host.engine().Sync());
  EXPECT_EQ(host.text,
            "window_start,window_end,count,partial\n"
            "1970-01-01T00:00:00Z,1970-01-01T00:01:00Z,1,\n"
            "late:3\n"
            "1970-01-01T00:01:00Z,1970-01-01T00:02:00Z,2,\n");
}

TEST(Checkpoints, LetFlagsOutsideTheJobChange) {
  Host host;
  ASSERT_OK(host.Start("--by k"));
  ASSERT_OK(host.producer->Push("{\"k\":1}\n{\"k\":2}\n{\"k\":3}\n"));
  ASSERT_OK(host.Save());
  EXPECT_TRUE(Mentions(host.Start("--by k --where k > 0").ToString(), "its --where differs"));
  ASSERT_OK(host.Start("--by k --having k < 3 --sort -k --calc d=k * 2 --format csv --shard key"));
  ASSERT_OK(host.engine().Close());
  EXPECT_EQ(host.text, "k,count,d\n2,1,4\n1,1,2\n");
}

TEST(Checkpoints, ThatFailLeaveTheEngineAndTheLastOne) {
  Host host;
  ASSERT_OK(host.Start(""));
  ASSERT_OK(host.Save(/*suspend=*/false));
  const auto before = host.disk->All();
  ASSERT_OK(host.producer->Push("{}\n"));
  host.disk->Begin({.faulty_change = 4, .fault = SimulatedDisk::Fault::kFull});
  EXPECT_TRUE(Mentions(host.Save(/*suspend=*/false).ToString(), "state/checkpoint.new"));
  EXPECT_EQ(host.disk->All(), before);
  ASSERT_OK(host.engine().Close());
  EXPECT_EQ(host.text, "{\"count\":1}\n");
}

TEST(Checkpoints, AreRefusedAfterAnyDamage) {
  Host host;
  ASSERT_OK(host.Start("--by k"));
  ASSERT_OK(host.producer->Push("{\"k\":1}\n"));
  ASSERT_OK(host.Save());
  const std::string bytes = host.disk->Get("state/checkpoint").value();
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    for (const std::string& damaged : {flipped, bytes.substr(0, at), bytes + bytes.substr(at)}) {
      host.disk->Put("state/checkpoint", damaged);
      const absl::Status status = host.Start("--by k");
      ASSERT_TRUE(absl::IsDataLoss(status)) << at;
      ASSERT_TRUE(Mentions(status.ToString(), "state/checkpoint is damaged"));
    }
  }
}

}  // namespace
}  // namespace weir::test

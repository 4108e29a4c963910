#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "weir/weir.h"

namespace {

class CApi : public testing::Test {
 public:
  ~CApi() override {
    weir_engine_free(engine);
    weir_producer_free(producer);
    weir_message_free(error);
  }

  static CApi& Of(void* context) { return *static_cast<CApi*>(context); }

  void Start(const char* spec) {
    ASSERT_EQ(weir_engine_start(spec, &ports, &engine, &error), WEIR_OK) << error;
    ASSERT_EQ(weir_producer_open(engine, "feed", nullptr, &producer, &error), WEIR_OK) << error;
  }

  weir_status Push(std::string_view bytes, unsigned flags = 0, uint64_t token = 0) {
    return weir_push(producer, bytes.data(), bytes.size(), flags, token, nullptr);
  }

  weir_ports ports{.context = this,
                   .rows =
                       [](void* self, const char* text, size_t size, int /*last*/) {
                         const int answer = std::exchange(Of(self).next_answer, WEIR_OK);
                         if (answer == WEIR_OK) Of(self).rows.append(text, size);
                         return answer;
                       },
                   .rejects = [](void* self, const char* lines, size_t size) -> int {
                     Of(self).rejects.append(lines, size);
                     return WEIR_OK;
                   },
                   .warning = [](void* self, const char* text,
                                 size_t size) { Of(self).warning.assign(text, size); },
                   .acknowledge =
                       [](void* self, const char* name, size_t size, uint64_t token) {
                         Of(self).acknowledged =
                             std::string(name, size) + ":" + std::to_string(token);
                       }};
  weir_engine* engine = nullptr;
  weir_producer* producer = nullptr;
  char* error = nullptr;
  int next_answer = WEIR_OK;
  std::string rows;
  std::string rejects;
  std::string warning;
  std::string acknowledged;
};

TEST_F(CApi, PartialsMergeToRows) {
  const std::string job = "by: k\nagg: average(v)\n";
  Start((job + "partials: true").c_str());
  ASSERT_EQ(Push("{\"k\":1,\"v\":2}\n{\"k\":1,\"v\":5}\n"), WEIR_OK);
  ASSERT_EQ(weir_engine_close(engine, &error), WEIR_OK) << error;
  const std::string partials = std::exchange(rows, "");

  const auto merge = [&](const std::string& spec, std::string_view bytes) {
    weir_merger* merger = nullptr;
    weir_status status = weir_merger_start(spec.c_str(), &ports, &merger, nullptr);
    for (int copy = 0; copy < 2 && status == WEIR_OK; ++copy) {
      status = weir_merger_push(merger, nullptr, bytes.data(), bytes.size(), nullptr);
      if (status == WEIR_OK) status = weir_merger_end_file(merger, nullptr, nullptr);
    }
    if (status == WEIR_OK) status = weir_merger_close(merger, nullptr);
    weir_merger_free(merger);
    return status;
  };
  EXPECT_EQ(merge("by: v", partials), WEIR_INVALID_ARGUMENT);
  EXPECT_EQ(merge(job, partials.substr(0, partials.size() - 1)), WEIR_DATA_LOSS);
  EXPECT_EQ(merge(job, partials), WEIR_OK);
  EXPECT_EQ(rows, "{\"k\":1,\"average_v\":3.5}\n");
}

TEST_F(CApi, EveryPortReports) {
  Start(R"j({"by": ["k"], "agg": ["s=sum(v)", "x=last(nowhere)"], "where": "v > 0"})j");
  next_answer = WEIR_TRY_LATER;
  EXPECT_EQ(Push(R"({"k":"a",)"), WEIR_OK);
  EXPECT_EQ(Push({}), WEIR_OK);
  EXPECT_EQ(Push("\"v\":2}\noops\n{\"v\":0}", WEIR_PUSH_TOKEN, 7), WEIR_OK);
  EXPECT_EQ(weir_producer_close(producer, &error), WEIR_OK);
  EXPECT_EQ(weir_engine_close(engine, &error), WEIR_OK);
  EXPECT_EQ(error, nullptr);
  EXPECT_EQ(rows, "{\"k\":\"a\",\"s\":2,\"x\":null}\n");
  EXPECT_TRUE(rejects.ends_with("\"source\":\"feed\",\"line\":2,\"event\":\"oops\"}\n")) << rejects;
  EXPECT_NE(warning.find("nowhere"), std::string::npos);
  EXPECT_EQ(acknowledged, "feed:7");
  weir_counters counters{};
  EXPECT_EQ(weir_engine_counters(engine, &counters, &error), WEIR_OK);
  EXPECT_EQ(counters.events, 3U);
  EXPECT_EQ(counters.grouped, 1U);
  EXPECT_EQ(counters.filtered, 1U);
  EXPECT_EQ(counters.rejected, 1U);
}

TEST_F(CApi, FlushAndFreeEmitPartialRows) {
  Start("workers: 2");
  const std::string row = "{\"count\":1,\"partial\":true}\n";
  EXPECT_EQ(Push("{\n}", WEIR_PUSH_EVENT | WEIR_PUSH_TRY), WEIR_OK);
  EXPECT_EQ(weir_engine_sync(engine, &error), WEIR_OK);
  EXPECT_EQ(weir_engine_flush(engine, &error), WEIR_OK);
  EXPECT_EQ(rows, row);
  EXPECT_EQ(Push("{}", WEIR_PUSH_EVENT), WEIR_OK);
  EXPECT_EQ(Push("{}", 64), WEIR_INVALID_ARGUMENT);
  weir_engine_free(std::exchange(engine, nullptr));
  EXPECT_EQ(rows, row + row);
  EXPECT_EQ(acknowledged, "");
  EXPECT_EQ(Push("{}", WEIR_PUSH_EVENT), WEIR_FAILED);
}

TEST_F(CApi, TheSpecDescribesInputAndOutput) {
  Start("by: k\ndelimiter: ':'\nformat: csv");
  EXPECT_EQ(Push("k:v\na,b:1\n"), WEIR_OK);
  EXPECT_EQ(weir_engine_close(engine, &error), WEIR_OK);
  EXPECT_EQ(rows, "k,count\n\"a,b\",1\n");
}

TEST_F(CApi, AMistakeHasItsPosition) {
  EXPECT_EQ(weir_engine_start("by: k\nagg: [summ(v)]", &ports, &engine, &error),
            WEIR_INVALID_ARGUMENT);
  EXPECT_EQ(engine, nullptr);
  EXPECT_TRUE(std::string_view(error).starts_with("spec:2:7: ")) << error;
  EXPECT_EQ(weir_engine_start(nullptr, &ports, &engine, nullptr), WEIR_INVALID_ARGUMENT);
}

TEST_F(CApi, ACallbackThatFailsStopsTheEngine) {
  Start("by: k");
  next_answer = -28;
  EXPECT_EQ(Push("{}\n"), WEIR_OK);
  EXPECT_EQ(weir_engine_close(engine, &error), WEIR_FAILED);
  EXPECT_STREQ(error, "the rows callback answered -28");
}

TEST_F(CApi, RejectsNeedAPort) {
  ports.rejects = nullptr;
  Start("by: k");
  Push("{}\noops\n");
  EXPECT_EQ(weir_engine_close(engine, &error), WEIR_DATA_LOSS);
}

TEST_F(CApi, CancelStopsPushes) {
  Start("by: k");
  weir_engine_cancel(engine);
  EXPECT_EQ(Push("{}\n"), WEIR_CANCELLED);
}

TEST_F(CApi, SavesAndResumes) {
  std::string directory = testing::TempDir() + "weir-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  weir_position position{};
  const auto resume = [&] {
    weir_engine_free(std::exchange(engine, nullptr));
    weir_producer_free(std::exchange(producer, nullptr));
    ASSERT_EQ(weir_engine_resume("by: [k]", &ports, directory.c_str(), &engine, &error), WEIR_OK);
    ASSERT_EQ(weir_producer_resume(engine, "feed", nullptr, 0, &position, &producer, &error),
              WEIR_OK);
  };
  const weir_host host{.at_cut = [](void*, const char** state, size_t* size) -> int {
    *state = "mine";
    *size = 4;
    return WEIR_OK;
  }};
  const char* state = nullptr;
  size_t size = 0;
  int finished = 0;

  resume();
  EXPECT_FALSE(weir_engine_restored(engine, &state, &size, &finished));
  ASSERT_EQ(Push(R"({"k":1})", WEIR_PUSH_EVENT | WEIR_PUSH_TOKEN, 7), WEIR_OK);
  ASSERT_EQ(weir_engine_save(engine, &host, /*suspend=*/1, &error), WEIR_OK);

  resume();
  ASSERT_TRUE(weir_engine_restored(engine, &state, &size, &finished));
  EXPECT_EQ(std::string_view(state, size), "mine");
  EXPECT_EQ(position.token, 7);
  ASSERT_EQ(Push(R"({"k":1})", WEIR_PUSH_EVENT), WEIR_OK);
  ASSERT_EQ(weir_engine_close(engine, &error), WEIR_OK);
  EXPECT_EQ(rows, "{\"k\":1,\"count\":2}\n");
  std::filesystem::remove_all(directory);
}

}  // namespace

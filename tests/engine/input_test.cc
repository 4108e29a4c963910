// Framing, CSV dialects, encodings, packing and limits, by example.

#include <unistd.h>

#include <array>

#include "tests/engine/harness.h"

namespace weir::test {
namespace {

using namespace std::string_view_literals;

TEST(JsonInput, IsFramedByItsFirstValue) {
  CheckExamples({
      {"--by k", "", ""},
      {"--by k", " \n\n", ""},
      {"--by k", "[ ]", ""},
      {"", "\xEF\xBB\xBF\r\n{}\r\n \t\r\n{}", R"({"count":2})"},
      {"", "{\n}\n{\n\"a\":1}{}", R"({"count":3})"},
      {"--by k", "{}\r{}\r", "", "syntax:1", "CR alone"},
      {"", "[{},{}]\n[{}]", R"({"count":3})"},
      {"", "[{},\n7,\n[],{}]", R"({"count":2})", "syntax:2 syntax:3"},
      {"", "{\"a\":1\n{}\n{}", R"({"count":2})", "syntax:1"},
      {"", "{\"a\":\n{}\n{}\n", R"({"count":2})", "syntax:1"},
      {"", "{}\n{\n}\n{}", R"({"count":2})", "syntax:2 syntax:3"},
      {"", "a\":1}\n{\"a\":1}\n", R"({"count":1})", "syntax:1"},
      {"", "[INFO] started\n{\"a\":1}\n", R"({"count":1})", "syntax:1"},
      {"--input-format json --name a.csv", "k\n{}", R"({"count":1})", "syntax:1"},
      {"--records R --by k", "{\"R\":[{\"k\":1}]}\n{\"x\":{\"R\":[{}]},\"\\u0052\":[{\"k\":1}]}",
       R"({"k":1,"count":2})"},
  });
}

TEST(JsonInput, BrokenStructureFailsWithItsPosition) {
  for (const char* input : {"[{},\n{},\n{\"a\":", "[{},\n{}\n{}]", "[{},\n{},\n]", "[{},\n{},\n{}",
                            "{\n}\n{\"a\":[}"}) {
    const Outcome outcome = RunJob(ParseJob("--name broken.json"), input);
    EXPECT_TRUE(absl::IsDataLoss(outcome.status)) << input << outcome.status;
    EXPECT_TRUE(Mentions(outcome.Messages(), "broken.json"));
    EXPECT_TRUE(Mentions(outcome.Messages(), "3"));
  }
}

TEST(JsonInput, ADocumentWithoutItsRecordsIsNotPassedOver) {
  const Outcome outcome = RunJob(ParseJob("--records Record"), R"({"Records":[{}]})");
  EXPECT_TRUE(!outcome.status.ok() || !outcome.rejects.empty());
  EXPECT_TRUE(Mentions(outcome.Messages(), "Record"));
}

TEST(CsvInput, LinesThatEndWithCrAloneAreRefused) {
  const Outcome outcome = RunJob(ParseJob("--by k --name a.csv"), "k,v\ra,1\rb,2\r");
  EXPECT_TRUE(absl::IsDataLoss(outcome.status));
  EXPECT_TRUE(Mentions(outcome.Messages(), "CR alone"));
}

TEST(CsvInput, DialectsAreRecognised) {
  const std::string_view job = "--by k --agg s=sum(v)";
  const std::string_view row = R"({"k":"a","s":1234.5})";
  CheckExamples({
      {job, "k,v\na,\"1,234.5\"", row},
      {job, "k;v\r\na;1.234,5\r\n", row},
      {job, "k;v\na;1234,5\n", row},
      {job, "k\tv\na\t1234.5\n", row},
      {job, "k|v\na|1234.5\n", row},
      {job, "\"x,y,z\";k;v\n;a;1234,5\n", row},
      {job, "\xEF\xBB\xBFReport;;\n;;\n\n K ;x;V\n;;\na;;1234,5", row},
      {job, "Report of May\nk,v\na,1234.5\n", row},
      {"--by k --agg s=sum(v) --name a.csv", "Report, May\nk;v\na;1234,5\n", row},
      {job, "k,v\na,1234.5\na\na,1,2\n", row, "syntax:3 syntax:4"},
      {job, "k;v\na;1.234\n", "", "type:2", "--decimal"},
      {"--by k --agg s=sum(v) --decimal ,", "k;v\na;1.234\na;0,5", row},
      {"--by k --agg s=sum(v) --decimal .", "k;v\na;1,234\na;0.5", row},
      {"--by k --agg s=sum(v) --delimiter :", "k:v:a,b,c\na:1234.5:", row},
      {"--by k --agg s=sum(v) --null NA", "k,v\na,NA\na,1234.5", row},
      {"--where v > 1", "k;v\na;1,5\na;0,5\n", R"({"count":1})"},
      {"--by k", "k,v\n", ""},
      {"--by k", "k\na\nb,c\n", R"({"k":"a","count":1})", "syntax:3"},
      {"--by k", "k,v\n007,\n7,\n,1\n\"\",1\n", R"({"k":"007","count":1}
                                                  {"k":"7","count":1}
                                                  {"k":null,"count":2})"},
      {"--by k", "k,v\n\"a\r\n\"\"b\"\"\",1\n5\",1\nx\n", R"({"k":"a\r\n\"b\"","count":1}
                                                           {"k":"5\"","count":1})",
       "syntax:5"},
      {"--by [k] --name a.csv", "[k],v\n1,2\n", R"({"[k]":"1","count":1})"},
  });
}

TEST(CsvInput, AMissingColumnIsAUsageErrorThatListsTheColumns) {
  const Outcome outcome = RunJob(ParseJob("--by town"), "city,country\nOslo,Norway\n");
  EXPECT_TRUE(absl::IsInvalidArgument(outcome.status)) << outcome.status;
  EXPECT_TRUE(Mentions(outcome.Messages(), "country"));
  EXPECT_EQ(outcome.text, "");
}

TEST(CsvInput, AQuoteThatNeverClosesIsReported) {
  const Outcome outcome = RunJob(ParseJob("--by k"), "k,v\na,1\nb,\"2\nc,3\n");
  EXPECT_TRUE(absl::IsDataLoss(outcome.status) || outcome.RejectedLines() == "syntax:3")
      << outcome.text;
}

TEST(Encodings, AreNamedOrMarked) {
  const std::string_view row = R"({"k":"ö","count":1})";
  CheckExamples({
      {"--by k", "\xFF\xFEk\0\n\0\xF6\0\n\0"sv, row},
      {"--by k", "\xFE\xFF\0{\0\"\0k\0\"\0:\0\"\0\xF6\0\"\0}"sv, row},
      {"--by k", "\xFF\xFE\0\0k\0\0\0\n\0\0\0\xF6\0\0\0"sv, row},
      {"--by k", Gzip("\xFF\xFEk\0\n\0\xF6\0"sv), row},
      {"--by k --encoding windows-1252", "k\n\xF6\n", row},
      {"--by k", "k,v\nö,1\nx,\xF6\n", row, "syntax:3", "--encoding"},
      {"--by k", "{\"k\":\"ö\"}\n{\"v\":\"\xF6\"}", row, "syntax:2", "--encoding"},
  });
}

TEST(PackedInput, ThatIsCutOrDamagedFails) {
  const std::string events = Repeat("{\"k\":1}\n", 1000);
  for (const std::string& packed : {Gzip(events), Zstd(events)}) {
    for (const std::string& bad : {packed.substr(0, packed.size() - 1), packed.substr(0, 6),
                                   packed + "trailing junk", packed + packed.substr(0, 1)}) {
      EXPECT_TRUE(absl::IsDataLoss(RunJob(ParseJob(""), bad).status)) << bad.size();
    }
  }
}

TEST(Limits, NestingStopsAt1024) {
  const auto nested = [](size_t depth) {
    return "{\"a\":" + Repeat("[", depth - 1) + Repeat("]", depth - 1) + "}\n";
  };
  const Outcome outcome =
      RunJob(ParseJob("--agg count(a)"), nested(1024) + nested(1025) + nested(100'000) + nested(2));
  EXPECT_EQ(outcome.text, "{\"count_a\":2}\n");
  EXPECT_EQ(outcome.RejectedLines(), "limit:2 limit:3");
}

TEST(Limits, AnEventOver64MiBCostsNoOther) {
  const std::string filler((size_t{64} << 20) + 1, 'x');
  const std::string json = R"({"k":")" + filler + "\"}";
  for (const std::string& input : {"{}\n" + json + "\n{}\n7", "[{},\n" + json + ",\n{},\n7]",
                                   "k,v\n1," + filler + "\n1,1\n7\n1,1"}) {
    const Outcome outcome = RunJob(ParseJob(""), input);
    EXPECT_EQ(outcome.text, "{\"count\":2}\n");
    ASSERT_EQ(outcome.RejectedLines(), "limit:2 syntax:4") << input.substr(0, 9);
    EXPECT_EQ(outcome.rejects[0].event, input.substr(input.find('\n') + 1, 1024));
  }
}

// About 300 KB of events with `between` them. Some have objects in arrays and in strings, which
// look like events from the middle of the file.
std::string RunOfEvents(std::string_view between) {
  std::string text;
  for (size_t number = 0; number < 3000; ++number) {
    const size_t inner = number % 700 == 699 ? 900 : number % 4;
    text.append(number == 0 ? "" : between).append("{\n\"k\":" + std::to_string(number % 7));
    text += R"(,"s":"},{\"k\":9},{","l":[)" + Repeat(R"({"k":8},)", inner) + "{}],\"v\":";
    text += number % 500 == 250 ? "tru}" : std::to_string(number) + "}";
  }
  return text;
}

TEST(ReadFrom, SplitsArraysAndDocumentsAsTheFramerWould) {
  const std::string array = "[" + RunOfEvents(",") + "]";
  const std::string damaged = "[" + RunOfEvents(" ,\n") + "," + RunOfEvents(",") + "}," + array;
  const std::string wrapped = R"({"r":)" + array + R"(,"other":)" + array + "}\n";
  for (const auto& [flags, input] : std::initializer_list<std::pair<std::string, std::string>>{
           {"", array},
           {"", Repeat(array, 2) + Repeat("[{\"k\":1},{\"k\":2}]", 2000) + array},
           {"", RunOfEvents("\n")},
           {"", RunOfEvents("") + "]" + RunOfEvents("")},
           {"", damaged},
           {"", array.substr(0, array.size() - 3)},
           {" --records r", Repeat(wrapped, 2)}}) {
    Job job = ParseJob("--by k --agg count() --agg sum(v) --agg last(v) --workers 3" + flags);
    const Outcome want = RunJob(job, input);
    for (const size_t block_bytes : {100U, 5000U, 30'000U}) {
      job.options.block_bytes = block_bytes;
      Session session(job);
      Producer producer = session.NewProducer();
      ReadAsFile(producer, input).IgnoreError();
      const Outcome got = session.Close();
      SCOPED_TRACE(std::to_string(input.size()) + " bytes in " + std::to_string(block_bytes));
      EXPECT_EQ(got.status, want.status);
      EXPECT_EQ(got.text, want.text);
      EXPECT_EQ(got.RejectedLines(), want.RejectedLines());
    }
  }
}

TEST(ReadFrom, ReadsAPipeToItsEndOrUntilStopped) {
  std::array<int, 2> data{};
  std::array<int, 2> stop{};
  ASSERT_EQ(pipe(data.data()) | pipe(stop.data()), 0);
  Session session("");
  ASSERT_EQ(write(stop[1], "x", 1), 1);
  EXPECT_OK(session.NewProducer().ReadFrom(data[0], stop[0]));
  ASSERT_EQ(write(data[1], "{}\n{}", 5), 5);
  close(data[1]);
  EXPECT_OK(session.NewProducer().ReadFrom(data[0]));
  EXPECT_EQ(session.Close().text, "{\"count\":2}\n");
  for (const int descriptor : {data[0], stop[0], stop[1]}) close(descriptor);
}

TEST(ReadFrom, StartsWhereTheFileStands) {
  FILE* file = std::tmpfile();
  ASSERT_EQ(write(fileno(file), "{}\n{}\n{}\n", 9), 9);
  lseek(fileno(file), 3, SEEK_SET);
  Session session("");
  EXPECT_OK(session.NewProducer().ReadFrom(fileno(file)));
  std::fclose(file);
  EXPECT_EQ(session.Close().text, "{\"count\":2}\n");
}

TEST(ReadFrom, FailsOnABadDescriptor) {
  Session session("");
  EXPECT_TRUE(absl::IsDataLoss(session.NewProducer().ReadFrom(100'000)));
  EXPECT_TRUE(absl::IsDataLoss(session.Close().status));
}

}  // namespace
}  // namespace weir::test

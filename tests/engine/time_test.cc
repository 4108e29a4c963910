// Reading times, and where windows start and end.

#include "engine/common/text.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

struct Stamp {
  std::string_view flags;
  std::string_view json;
  /// The start of its window, or empty if it is rejected.
  std::string_view start;
  std::string_view end;
};

void CheckStamps(std::initializer_list<Stamp> stamps) {
  for (const Stamp& stamp : stamps) {
    SCOPED_TRACE(Concat(stamp.flags, " on ", stamp.json));
    const Outcome outcome =
        RunJob(ParseJob(Concat("--time t ", stamp.flags)), Concat("{\"t\":", stamp.json, "}"));
    EXPECT_EQ(outcome.RejectedLines(), stamp.start.empty() ? "time:1" : "") << outcome.text;
    if (stamp.start.empty()) continue;
    EXPECT_TRUE(Mentions(outcome.text, Concat("\"window_start\":\"", stamp.start, "\"")));
    EXPECT_TRUE(Mentions(outcome.text, Concat("\"window_end\":\"", stamp.end)));
  }
}

TEST(Times, AreReadWithoutBeingTold) {
  for (const char* json : {R"("2025-01-09T08:00:00Z")",
                           R"("2025-01-09t08:00:00.999999999999z")",
                           R"("2025-01-09 08:00:00")",
                           R"("2025-01-09T08:00")",
                           R"("2025-01-09T08:00Z")",
                           R"("2025-01-09T08:00:00Z\r\n")",
                           R"("2025-01-09 08:00  ")",
                           R"("2025-01-09T13:30:00+05:30")",
                           R"("2025-01-08T23:00:00.5-09:00")",
                           R"("2025-01-09T09:00:00+0100")",
                           R"("2025/01/09 08:00")",
                           R"("09/Jan/2025:03:00:00 -0500")",
                           R"("09\/Jan\/2025:08:00:00 +0000")",
                           "1736409600",
                           "1736409600.999",
                           "1.7364096e9",
                           "1736409600999",
                           "1736409600999999",
                           "1736409600999999999",
                           R"("1736409600")",
                           R"("1736409600.5")",
                           R"("1736409600999999999")"}) {
    CheckStamps({{"--every 1s", json, "2025-01-09T08:00:00Z"}});
  }
  CheckStamps({
      {"--every 1s", R"("2024-02-29")", "2024-02-29T00:00:00Z"},
      {"--every 1s", "-0.5", "1969-12-31T23:59:59Z"},
      {"--every 1s", "99999999999", "5138-11-16T09:46:39Z"},
      {"--every 1s", "100000000000", "1973-03-03T09:46:40Z"},
      {"--every 1s", R"("0001-01-01T00:00:00Z")", "0001-01-01T00:00:00Z"},
      {"--every 1s", R"("9999-12-31T23:59:58Z")", "9999-12-31T23:59:58Z"},
      {"--every 1ms", "1736409600.123", "2025-01-09T08:00:00.123Z", "2025-01-09T08:00:00.124Z"},
      {"--every 1ms", R"("2025-01-09T08:00:07.123999Z")", "2025-01-09T08:00:07.123Z"},
      {"--every 1ms", R"("2025-01-09 08:00:07.1239")", "2025-01-09T08:00:07.123Z"},
      {"--every 1ms", R"("2025-01-09T02:30:07.123-05:30")", "2025-01-09T08:00:07.123Z"},
      {"--every 1ms", R"("2025-01-10T07:00:07.123456789+23:00")", "2025-01-09T08:00:07.123Z"},
      {"--every 1ms", "1.001", "1970-01-01T00:00:01.001Z"},
  });
}

TEST(Times, ThatAreNoneOrAmbiguousAreRejected) {
  for (const char* json :
       {R"("2025-02-29")", R"("2025-04-31T00:00:00Z")", R"("2025-13-01")", R"("2025-00-10")",
        R"("2025-01-09T25:00:00Z")", R"("2025-01-09T08:60:00Z")", R"("2025-01-09T08:00:00Zx")",
        R"("2025-01-09T08:00:00+99:00")", R"("2025-01-09T08:00:00.123+01:60")",
        R"("2025-01-09T08:00:001")", R"("31/Feb/2025:08:00:00 +0000")", R"("")", "null", "true",
        "[]", "1e300", "-1e300", "99999999999999999999999999"}) {
    CheckStamps({{"--every 1s", json}});
  }
  for (const char* json : {R"("03/04/2025")", R"("20250109")", "20250109", "20250109080000"}) {
    CheckExamples(
        {{"--time t --every 1d", Concat("{\"t\":", json, "}"), "", "time:1", "--time-format"}});
  }
}

TEST(Times, FollowTheirFormat) {
  CheckStamps({
      {"--every 1d --time-format %d/%m/%Y", R"("03/04/2025")", "2025-04-03T00:00:00Z"},
      {"--every 1d --time-format %d/%m/%Y", R"("31/04/2025")"},
      {"--every 1d --time-format %d/%m/%Y", R"("2025-04-03")"},
      {"--every 1d --time-format %d/%m/%Y", R"("03/04/25")"},
      {"--every 1d --time-format %Y%m%d", "20250109", "2025-01-09T00:00:00Z"},
      {"--every 1s --time-format %Y%m%d%H%M%S", R"("20250109080000")", "2025-01-09T08:00:00Z"},
      {"--every 1h --time-format %m/%d/%Y %I:%M %p --tz Asia/Tokyo", R"("03/04/2025 01:30 PM")",
       "2025-03-04T13:00:00+09:00"},
      {"--every 1s --time-format ms", "5000", "1970-01-01T00:00:05Z"},
      {"--every 1s --time-format us", "-1", "1969-12-31T23:59:59Z"},
      {"--every 1s --time-format ns", "-1", "1969-12-31T23:59:59Z"},
      {"--every 1d --time-format s", "20250109", "1970-08-23T00:00:00Z"},
      {"--every 1d --time-format s", "9223372036854775807"},
  });
}

TEST(Windows, FollowTheCalendarAndTheZone) {
  CheckStamps({
      {"--every 1w", R"("2024-03-03T23:59:59Z")", "2024-02-26T00:00:00Z", "2024-03-04T00:00:00Z"},
      {"--every 1w", "0", "1969-12-29T00:00:00Z", "1970-01-05T00:00:00Z"},
      {"--every 7d", "0", "1970-01-01T00:00:00Z", "1970-01-08T00:00:00Z"},
      {"--every 1mo", R"("2024-02-29")", "2024-02-01T00:00:00Z", "2024-03-01T00:00:00Z"},
      {"--every 3mo", R"("1969-11-15")", "1969-10-01T00:00:00Z", "1970-01-01T00:00:00Z"},
      {"--every 1y", R"("2024-12-31")", "2024-01-01T00:00:00Z", "2025-01-01T00:00:00Z"},
      {"--every 1mo --tz America/New_York", R"("2025-04-01T03:59:59Z")",
       "2025-03-01T00:00:00-05:00", "2025-04-01T00:00:00-04:00"},
      {"--every 1d --tz Europe/Madrid", R"("2025-10-26 23:30")", "2025-10-26T00:00:00+02:00",
       "2025-10-27T00:00:00+01:00"},
      {"--every 1h --tz Europe/Madrid", R"("2025-10-26T00:30:00Z")", "2025-10-26T02:00:00+02:00",
       "2025-10-26T02:00:00+01:00"},
      {"--every 1h --tz Asia/Kolkata", R"("2025-01-09 08:00")", "2025-01-09T07:30:00+05:30"},
      // Midnight did not exist on this day, and the next day did not exist at all.
      {"--every 1d --tz America/Sao_Paulo", R"("2018-11-04 12:00")", "2018-11-04T01:00:00-02:00",
       "2018-11-05T00:00:00-02:00"},
      {"--every 1d --tz Pacific/Apia", R"("2011-12-29 12:00")", "2011-12-29T00:00:00-10:00",
       "2011-12-31T00:00:00+14:00"},
  });
}

TEST(Windows, SlideAndFillByTheCalendar) {
  CheckExamples({
      {"--time t --every 2mo --slide 1mo --format csv",
       R"([{"t":"2024-01-31"},{"t":"2024-02-01"}])",
       R"(window_start,window_end,count
          2023-12-01T00:00:00Z,2024-02-01T00:00:00Z,1
          2024-01-01T00:00:00Z,2024-03-01T00:00:00Z,2
          2024-02-01T00:00:00Z,2024-04-01T00:00:00Z,1)"},
      {"--time t --every 1d --tz Europe/Madrid --fill --agg count() --agg sum(v) --format csv",
       R"([{"t":"2025-03-31","v":1},{"t":"2025-03-29","v":2}])",
       R"(window_start,window_end,count,sum_v
          2025-03-29T00:00:00+01:00,2025-03-30T00:00:00+01:00,1,2
          2025-03-30T00:00:00+01:00,2025-03-31T00:00:00+02:00,0,
          2025-03-31T00:00:00+02:00,2025-04-01T00:00:00+02:00,1,1)"},
      {"--time t --every 1ms --fill --by k --format csv",
       R"([{"t":"1970-01-01","k":1},{"t":"9999-01-01","k":2}])",
       R"(window_start,window_end,k,count
          1970-01-01T00:00:00Z,1970-01-01T00:00:00.001Z,1,1
          9999-01-01T00:00:00Z,9999-01-01T00:00:00.001Z,2,1)",
       "", "only with --wrap"},
      {"--time t --every 1y --fill --by k --wrap r",
       R"([{"t":"2020-05-05","k":1},{"t":"2022-05-05","k":1}])",
       R"({"window_start":"2020-01-01T00:00:00Z","window_end":"2021-01-01T00:00:00Z","r":[{"k":1,"count":1}]}
          {"window_start":"2021-01-01T00:00:00Z","window_end":"2022-01-01T00:00:00Z","r":[]}
          {"window_start":"2022-01-01T00:00:00Z","window_end":"2023-01-01T00:00:00Z","r":[{"k":1,"count":1}]})"},
  });
}

TEST(Periods, AreParsed) {
  EXPECT_EQ(ParsePeriod("500ms").value(), Period{500});
  EXPECT_EQ(ParsePeriod("1h30m").value(), Period::Of(absl::Minutes(90)));
  EXPECT_EQ(ParsePeriod("5 minutes").value(), Period::Of(absl::Minutes(5)));
  EXPECT_EQ(ParsePeriod("2w").value(), (Period{2, Period::Unit::kWeeks}));
  EXPECT_EQ(ParsePeriod("1y").value(), (Period{12, Period::Unit::kMonths}));
  EXPECT_EQ(ParseDuration("0s").value(), absl::ZeroDuration());
  EXPECT_FALSE(ParseDuration("1mo").ok());
  for (const char* text : {"", "5", "1M", "0s", "-1s", "1x", "1mo1d", "99999999999999999999d"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParsePeriod(text).status())) << text;
  }
}

}  // namespace
}  // namespace weir::test

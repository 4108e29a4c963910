// Values, paths, aggregations, conditions and computed fields, by example.

#include "tests/engine/harness.h"

namespace weir::test {
namespace {

TEST(Values, SpellingsOfOneValueMeet) {
  CheckExamples({
      {"--by k", R"({"k":1}
                    {"k":"1"}
                    {"k":1.0}
                    {"k":10e-1}
                    {"k":-0.0}
                    {"k":0})",
       R"({"k":1,"count":3}
          {"k":"1","count":1}
          {"k":0,"count":2})"},
      {"--by k", "{\"k\":null}\n{}\n{\"k\":\"\"}\n{\"k\":\"null\"}",
       R"({"k":null,"count":2}
          {"k":"","count":1}
          {"k":"null","count":1})"},
      {"--by é", R"([{"\u00e9":"\ud83d\ude00"},{"é":"😀"},{"é":"\ud800"},{"é":"\ufffd"}])",
       R"({"é":"😀","count":2}
          {"é":"�","count":2})"},
      {"--by k", R"([{"k":{"b":[1, 2.0],"a":"\u0041"}},{"k":{"a":0,"b":[1,2],"a":"A"}}])",
       R"({"k":{"a":"A","b":[1,2]},"count":2})"},
      {"--by k", R"([{"k":18446744073709551616},{"k":18446744073709551617},
                     {"k":18446744073709551616.0},{"k":9007199254740993}])",
       R"({"k":18446744073709551616,"count":2}
          {"k":18446744073709551617,"count":1}
          {"k":9007199254740993,"count":1})"},
      {"--by a,b", R"([{"a":"x","b":"yz"},{"a":"xy","b":"z"},{"a":"x\u0000","b":"yz"}])",
       R"({"a":"x","b":"yz","count":1}
          {"a":"xy","b":"z","count":1}
          {"a":"x\u0000","b":"yz","count":1})"},
      {"--by k --null N/A --null ? --agg sum(v)",
       R"([{"k":"N/A","v":"?"},{"v":2},{"k":"\u003f","v":"N/A"}])", R"({"k":null,"sum_v":2})"},
  });
}

TEST(Values, PathsFindMembers) {
  CheckExamples({
      {"--by a.b.1", R"([{"a":{"b":[0,7]}},{"a":{"b":{"1":7}}},{"a":{"b":[0]}},{"a":7}])",
       R"({"a.b.1":7,"count":2}
          {"a.b.1":null,"count":2})"},
      {"--by x.id.host",
       R"([{"x":{"id.host":1,"id":{"host":2}}},{"x":{"id":{"host":2},"id.host":1}},
                             {"x.id.host":1},{"x.id":{"host":1}}])",
       R"({"x.id.host":1,"count":4})"},
      {"--by a.b", R"({"a":{"b":1},"a":{"c":2}})", R"({"a.b":null,"count":1})"},
      {R"(--agg n=sum(z."a.b".n))", R"([{"z":{"a.b":{"n":2}}},{"z":{"a":{"b":{"n":5}}}}])",
       R"({"n":2})"},
      {"--by user-agent --agg s=sum(Cost Total $)", R"({"user-agent":"x","Cost Total $":3})",
       R"({"user-agent":"x","s":3})"},
      {"--by a,a.b", R"({"a":{"b":1}})", R"({"a":{"b":1},"a.b":1,"count":1})"},
      {"--by methd", R"({"method":"GET"})", R"({"methd":null,"count":1})", "", "method"},
      {"--by zzzzzz", R"({"method":"GET"})", R"({"zzzzzz":null,"count":1})", "", "--let"},
  });
}

TEST(Values, AFieldThatIsOnlyEverNullGetsNoWarning) {
  EXPECT_EQ(RunJob(ParseJob("--by k"), "{}\n{\"k\":null}\n").Messages(), "");
}

TEST(Aggregations, SumsAreExact) {
  CheckExamples({
      {"--agg SUM(v) --agg m=avg(v)", R"([{"v":9223372036854775807},{"v":9223372036854775807},
                                          {"v":-9223372036854775807},{"v":-9223372036854775803}])",
       R"({"sum_v":4,"m":1})"},
      {"--agg s=sum(v)", R"([{"v":9223372036854775807},{"v":2}])", R"({"s":9223372036854775809})"},
      {"--agg s=sum(v)", R"([{"v":-340282366920938463463374607431768211456},{"v":"-1"}])",
       R"({"s":-340282366920938463463374607431768211457})"},
      {"--agg s=sum(v)", R"([{"v":1e15},{"v":0.01},{"v":-1e15}])", R"({"s":0.01})"},
      {"--agg s=sum(v)", R"([{"v":"2.5"},{"v":""},{"v":"-"},{"v":"1e1"}])", R"({"s":12.5})"},
      {"--agg s=sum(v) --agg count()", "{\"v\":\"n/a\"}\n{\"v\":true}\n{\"v\":\"NaN\"}\n{\"v\":1}",
       R"({"s":1,"count":1})", "type:1 type:2 type:3", "--null"},
  });
}

TEST(Aggregations, MinAndMaxOrderNumbersBelowText) {
  CheckExamples({
      {"--agg min(v) --agg max(v)", R"([{"v":"10"},{"v":9},{"v":"-"},{"v":"a"},{"v":"B"}])",
       R"({"min_v":9,"max_v":"a"})"},
      {"--agg min(v) --agg max(v)",
       R"([{"v":9007199254740993},{"v":9007199254740992.0},{"v":99999999999999999999},
           {"v":99999999999999999998}])",
       R"({"min_v":9007199254740992,"max_v":99999999999999999999})"},
      {"--agg max(v)", "{\"v\":[]}\n{\"v\":false}\n{}", R"({"max_v":null})", "type:1 type:2"},
  });
  const Job job = ParseJob("--by k --agg max(v) --workers 3 --block 1");
  const std::string mixed = "{\"k\":1,\"v\":1}\n{\"k\":1,\"v\":\"a\"}\n";
  EXPECT_EQ(RunJob(job, Repeat(mixed, 9)).warnings.size(), 1U);
}

TEST(Conditions, AreSaferThanInAPipeline) {
  CheckExamples({
      {"--agg a=count() if v > 1 --agg b=count() if !f --agg c=count() if f || v == null"
       " --agg d=count() if s.contains(\"x\") --agg e=count() if (v | 5) > 1 --agg f=count() if f",
       R"([{},{"v":2,"f":false,"s":"x"}])", R"({"a":1,"b":1,"c":1,"d":1,"e":2,"f":0})"},
      {"--where status == 500 && status + 1 > 500", R"([{"status":"500"},{"status":500},{}])",
       R"({"count":2})"},
      {"--where v > 1", "{\"v\":\"x\"}\n{\"v\":2}", R"({"count":1})", "condition:1"},
      {"--where v", "{\"v\":1}\n{\"v\":true}", R"({"count":1})", "condition:1"},
      {"--where this.exists(\"v\")", R"([{"v":null},{}])", R"({"count":1})"},
      {"--where keep --agg sum(v)", R"([{"keep":false,"v":"x"},{"keep":true,"v":1}])",
       R"({"sum_v":1})"},
  });
}

TEST(ComputedFields, StandWhereFieldsDo) {
  CheckExamples({
      {"--let route=path.split(\"?\").index(0) --let kb=bytes / 1000 --let big=kb > 1"
       " --by route --where big --agg sum(kb)",
       R"([{"path":"/a?x","bytes":1500},{"path":"/a","bytes":2000},{"path":"/b","bytes":1}])",
       R"({"route":"/a","sum_kb":3.5})"},
      {"--let k=k.lowercase() --by k", R"([{"k":"A"},{"k":"a"},{}])",
       R"({"k":"a","count":2}
          {"k":null,"count":1})"},
      {"--let t=day + \"T\" + hour --time t --every 1h", R"({"day":"2025-01-09","hour":"08:30"})",
       R"({"window_start":"2025-01-09T08:00:00Z","window_end":"2025-01-09T09:00:00Z","count":1})"},
      {"--let n=v.number() --agg sum(n)", "{\"v\":\"x\"}\n{\"v\":\"2\"}", R"({"sum_n":2})",
       "condition:1"},
      {"--by k --agg a=sum(a) --agg b=sum(b) --calc r=a / b --calc p=r * 100",
       R"([{"k":1,"a":1,"b":4},{"k":2,"a":1,"b":0},{"k":3,"b":1}])",
       R"({"k":1,"a":1,"b":4,"r":0.25,"p":25}
          {"k":2,"a":1,"b":0,"r":null,"p":null}
          {"k":3,"a":null,"b":1,"r":null,"p":null})"},
      {"--by k --calc d=count * k --having count > 1 --sort -d --limit 1",
       R"([{"k":1},{"k":9},{"k":2},{"k":1},{"k":2}])", R"({"k":2,"count":2,"d":4})"},
  });
}

TEST(Specs, MistakesAreBlamed) {
  const std::vector<std::array<std::string, 2>> mistakes{
      {"--agg count() --agg summ(v)", "agg1"},
      {"--agg sum()", "agg0"},
      {"--agg sum(a, b)", "agg0"},
      {"--agg count() if a ==", "agg0"},
      {"--by k --agg k=count()", "agg0"},
      {"--by k,k", "by1"},
      {"--where a && b || c", "where0"},
      {"--where " + Repeat("(", 300) + "a" + Repeat(")", 300), "where0"},
      {"--where a == \"" + Repeat("x", 1 << 20) + "\"", "where0"},
      {"--let a=1 --let b=(", "let1"},
      {"--calc count=1", "calc0"},
      {"--calc x=nowhere + 1", "calc0"},
      {"--having nowhere > 1", "having0"},
      {"--sort count,nowhere", "sort1"},
      {"--every 1m --by window_start", "by0"},
      {"--no-merge --by worker", "no-merge0"},
      {"--every 1d --tz Mars/Olympus", "tz0"},
      {"--slide 1m", "slide0"},
      {"--every 1m --slide 2m", "slide0"},
      {"--every 1d --slide 1ms", "slide0"},
      {"--fill", "fill0"},
      {"--every 1m --lateness 1s", "lateness0"},
      {"--workers -1", "workers0"},
      {"--workers 1000000", "workers0"},
      {"--format csv --wrap rows", "wrap0"},
  };
  for (const auto& [flags, blamed] : mistakes) {
    const absl::Status status = StartStatus(ParseJob(flags));
    SCOPED_TRACE(flags.substr(0, 80) + ": " + status.ToString().substr(0, 200));
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    const SpecLocation location = BlamedPart(status).value_or(SpecLocation{});
    EXPECT_EQ(location.flag + std::to_string(location.index), blamed);
  }
  EXPECT_TRUE(absl::IsInvalidArgument(StartStatus(ParseJob("--block 0"))));
  EXPECT_TRUE(absl::IsInvalidArgument(Engine::Start({}, {}).status()));
}

}  // namespace
}  // namespace weir::test

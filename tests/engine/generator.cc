#include "tests/engine/generator.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "engine/common/text.h"
#include "tests/engine/harness.h"

namespace weir::test {
namespace {

constexpr int kDisorderSeconds = 90;

std::string JoinWith(const std::vector<std::string>& pieces, const std::string& separator) {
  std::string text;
  for (const std::string& piece : pieces)
    text += (&piece == pieces.data() ? "" : separator) + piece;
  return text;
}

class SourceWriter {
 public:
  SourceWriter(Random& random, const Shape& shape)
      : random_(random),
        shape_(shape),
        oddity_(random.Pick({4, 30, 1000})),
        line_end_(random.OneIn(4) ? "\r\n" : "\n"),
        space_(random.OneIn(4) ? " " : ""),
        delimiter_(random.Pick({",", ",", "\t", "|"})) {}

  Source Write() {
    if (random_.OneIn(8)) Append("\xEF\xBB\xBF");
    Append(Opening());
    for (int index = 0; index < shape_.events; ++index) {
      if (index > 0) Append(Between());
      const bool anchor = shape_.anchored && (index == 0 || index == shape_.events - 1);
      Event event = anchor ? Anchor(index) : NewEvent(index);
      // The first JSON value decides how the rest is framed.
      event.broken = !anchor && (index > 0 || is(Framing::kCsv)) && Odd() && random_.OneIn(2);
      event.text = is(Framing::kCsv) ? CsvRow(event) : JsonEvent(event);
      event.line = line_;
      Append(event.text);
      source_.events.push_back(std::move(event));
    }
    if (is(Framing::kArray)) Append("]");
    if (is(Framing::kRecords)) Append(R"(],"after":[{"k":"no"}]}})");
    if (!random_.OneIn(3)) Append(line_end_);
    return std::move(source_);
  }

 private:
  bool is(Framing framing) const { return shape_.framing == framing; }
  bool Odd() { return random_.OneIn(oddity_); }

  void Append(const std::string& text) {
    source_.bytes += text;
    line_ += std::count(text.begin(), text.end(), '\n');
  }

  std::string Opening() {
    if (is(Framing::kArray)) return "[" + space_;
    if (is(Framing::kRecords)) return R"({"Records":[{"k":"]"}],"data":{"x":"[","Records":[)";
    if (!is(Framing::kCsv)) return "";
    return JoinWith({"pad", "t", "k", "o.j", "m", "s", "v"}, delimiter_) + line_end_;
  }

  std::string Between() {
    const std::string blank = Odd() ? line_end_ : "";
    return (is(Framing::kArray) || is(Framing::kRecords) ? "," : line_end_) + blank;
  }

  Datum OddValue() {
    if (random_.OneIn(2)) {
      return Datum::Text(random_.Pick({"", "-", "null", "é", "1", "007", "2.5", "a\nb,1\nc",
                                       "5\" x", "\"", "a\\", "}]", "\n\"\",\"\n", "tru"}));
    }
    return random_.Pick<Datum>({{},
                                Datum::Bool(true),
                                Datum::Bool(false),
                                Datum::Number(1),
                                Datum::Composite(R"([1,"a"])"),
                                Datum::Composite("{}"),
                                Datum::Composite(R"({"a":1,"b":[]})"),
                                Datum::Text(std::string(random_.Below(200) + 1, 'w'))});
  }

  Datum Key(int choices) {
    const int key = random_.Below(choices);
    if (Odd()) return OddValue();
    return key % 3 == 2 ? Datum::Number(key) : Datum::Text(Concat(std::string(key % 23, 'k'), key));
  }

  void SetTime(Event& event, int64_t seconds) {
    event.time = seconds;
    const std::string stamp = JsonTime(absl::FromUnixSeconds(seconds));
    event.fields["t"] = Odd() ? Datum::Text(stamp.substr(1, stamp.size() - 2))
                              : Datum::Number(static_cast<double>(seconds));
  }

  Event Anchor(int index) {
    Event event{.fields = {{"m", Datum::Text("GET")}, {"s", Datum::Number(500)}}};
    SetTime(event, shape_.start + (index == 0 ? -kDisorderSeconds : shape_.seconds));
    return event;
  }

  Event NewEvent(int index) {
    Event event;
    const int behind = random_.Below(random_.OneIn(8) ? kDisorderSeconds : 3);
    SetTime(event, shape_.start + int64_t{index} * shape_.seconds / shape_.events - behind);
    if (Odd() && random_.OneIn(4)) {
      event.time.reset();
      event.fields["t"] = random_.Pick<Datum>({{}, Datum::Text("soon"), Datum::Bool(true)});
    }
    event.fields["k"] = Key(shape_.keys);
    event.fields["o.j"] = Key(3);
    event.fields["m"] = Odd() ? Datum() : Datum::Text(random_.Pick({"GET", "GET", "PUT", "SET"}));
    event.fields["s"] = Odd() ? random_.Pick<Datum>({{}, Datum::Text("500"), Datum::Text("bad")})
                              : Datum::Number(random_.Pick({200, 404, 500, 503}));
    const double value = (random_.Below(40) - 10) * random_.Pick({1.0, 1.0, 0.25, 1000.0});
    event.fields["v"] = Odd() ? OddValue() : Datum::Number(value);
    return event;
  }

  std::string Spell(const Datum& value) {
    std::string json = value.Json();
    if (!Odd()) return json;
    if (json == R"({"a":1,"b":[]})") return R"({ "b":[ ], "a":0, "\u0061":1.0 })";
    if (json == "\"é\"") return R"("\u00e9")";
    if (json.starts_with("\"k")) return R"("\u006b)" + json.substr(2);
    if (value.type != Datum::Type::kNumber) return json;
    return random_.OneIn(2) ? json + "e0" : JsonDouble(value.number * 100) + "E-2";
  }

  std::string JsonEvent(const Event& event) {
    const std::string colon = ":" + space_;
    std::vector<std::string> members;
    for (const auto& [path, value] : event.fields) {
      if (value.is_null() && random_.OneIn(2)) continue;
      members.push_back(path == "o.j" && !Odd() ? Concat("\"o\":{\"j\"", colon, Spell(value), "}")
                                                : Concat(JsonString(path), colon, Spell(value)));
    }
    if (Odd()) members.emplace_back(R"("unread":{"k":["\\",{"v":"\"}"},-1e-3,null]})");
    if (Odd()) std::swap(members.front(), members[random_.Below(members.size())]);
    if (Odd() && !event["k"].is_null()) members.insert(members.begin(), R"("k":"overruled")");
    const std::string gap = is(Framing::kDocuments) ? line_end_ + "  " : space_;
    const std::string text = "{" + gap + JoinWith(members, "," + gap) + "}";
    return event.broken ? Break(text) : text;
  }

  std::string Break(const std::string& text) {
    if (!is(Framing::kLines)) return "{\"x\":tru," + text.substr(1);
    switch (random_.Below(4)) {
      case 0:
        return text.substr(0, 1 + random_.Below(text.size() - 1));
      case 1:
        return text + random_.Pick({"}", ",", "x", "{}"});
      case 2:
        return random_.Pick({"7", "[{}]", "null", "\"", "oops"});
      default:
        return Concat(
            "{\"x\":",
            random_.Pick({"tru", "01", "1.", "\"\\q\"", "\"\t\"", "\"\xFF\"", "[1,]", "-"}), ",",
            text.substr(1));
    }
  }

  // Cells are text, so the event's values become that too.
  std::string CsvRow(Event& event) {
    std::vector<std::string> cells{random_.Pick({"p", "p", "p\"", "\"p\np\""})};
    for (const char* path : {"t", "k", "o.j", "m", "s", "v"}) {
      Datum& value = event.fields[path];
      const std::string text = value.type == Datum::Type::kNumber ? value.Json() : value.text;
      value = text.empty() ? Datum() : Datum::Text(text);
      cells.push_back(CsvCell(text));
    }
    if (event.broken) cells.resize(random_.Pick({2, 6, 8}), "x");
    return JoinWith(cells, delimiter_);
  }

  std::string CsvCell(const std::string& text) {
    const bool needs_quotes =
        text.starts_with('"') || text.find_first_of(delimiter_ + "\n") != std::string::npos;
    if (!needs_quotes && !Odd()) return text;
    std::string cell = "\"";
    for (const char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
    return cell + '"';
  }

  Random& random_;
  Shape shape_;
  int oddity_;
  std::string line_end_;
  std::string space_;
  std::string delimiter_;
  Source source_;
  uint64_t line_ = 1;
};

}  // namespace

int Seeds(int usual) {
  const char* factor = std::getenv("WEIR_TEST_SEEDS");
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

Source GenerateSource(Random& random, const Shape& shape, const std::string& name) {
  Source source = SourceWriter(random, shape).Write();
  source.name = name;
  return source;
}

std::string GenerateQuestion(Random& random) {
  const std::vector<std::string> conditions = ModelConditions();
  const auto condition = [&] { return conditions[random.Below(conditions.size())]; };
  std::string flags = random.Pick({"", "--by k", "--by k", "--by o.j", "--by k,o.j", "--by m,s,k"});
  if (random.OneIn(3)) flags += " --where " + condition();
  for (int index = random.Below(5); index >= 0; --index) {
    const char* op = random.Pick({"average", "collect", "collectNotNull", "collectDistinct",
                                  "collectDistinctNotNull", "count", "countNotNull", "first",
                                  "firstNotNull", "last", "lastNotNull", "max", "min", "sum"});
    flags += Concat(" --agg a", index, "=", op, random.Pick({"(v)", "(v)", "(v)", "(s)"}));
    if (random.OneIn(3)) flags += " if " + condition();
  }
  return flags + " --agg n=count()";
}

std::string EveryAggregation() {
  std::string flags;
  int index = 0;
  for (const char* call : {"count()",
                           "countNotNull(v)",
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
                           "approxDistinct(id)",
                           "median(n)",
                           "percentile(huge, 100)",
                           "approxPercentile(n, 90)",
                           "topK(v, 3)",
                           "minBy(v, n)",
                           "maxBy(id, n)",
                           "dict(v, id)"}) {
    flags += Concat(" --agg a", index++, "=", call);
  }
  return flags;
}

std::string WideEvents(Random& random, int events, int keys, int per_second) {
  std::string text;
  for (int id = 0; id < events; ++id) {
    const int key = random.Below(static_cast<size_t>(keys));
    text += Concat(R"({"t":)", id / per_second, R"(,"id":)", id, R"(,"k":)",
                   key % 3 == 0 ? Concat(key) : Concat("\"a key of some length ", key, "\""),
                   R"(,"n":)", (random.Below(400) - 100) / 4.0, R"(,"huge":)",
                   random.Pick({"1", "9007199254740993", "-99999999999999999999"}), R"(,"v":)",
                   random.Pick({"null", "true", "false", "0", "-7", "2.5", R"("")", R"("text")",
                                "[1]", R"({"a":1})", "123456789012345678901234567890"}),
                   "}\n");
  }
  return text;
}

}  // namespace weir::test

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "engine/decode/json_decoder.h"
#include "tests/decode/decode_checks.h"

namespace weir::testing {
namespace {

// Few names and values, so that layouts repeat and their edges combine in new ways.
class Texts {
 public:
  // With `ids`, half of the names are among that many others.
  explicit Texts(uint32_t seed, size_t ids = 0)
      : random_(seed), spaced_(Below(3) == 0), ids_(ids) {}

  size_t Below(size_t limit) { return random_() % limit; }

  std::string Object(int depth) {
    std::string text = "{";
    for (size_t left = Below(4); left > 0; --left) {
      text += Name();
      text.append(spaced_ ? ": " : ":").append(AnyValue(depth + 1)).append(left > 1 ? "," : "");
    }
    return text + "}";
  }

  std::string Damaged(std::string text) {
    const size_t at = Below(text.size() + 1);
    const std::string piece =
        Pick({"",  "\"", "\\", ",",  ":",    "{",    "}",    "[", "]",  "0",    "-",
              ".", "e",  " ",  "\t", "\x01", "\xC3", "\xFF", "x", "\r", "null", "\\u12"});
    return text.replace(at, Below(2), piece);
  }

  std::string Csv() {
    std::string text;
    for (size_t cells = Below(120); cells > 0; --cells) {
      text += Below(12) > 0 ? Pick({"", "a", "12.5", "\"q\"", "\"a,b\"", "\"l\n1\"",
                                    R"("say ""hi""")", "\"\"", "é"})
                            : Pick({"5\" nail", "\"open", "\"a\"b", "\"a\"\r", "\n", ",", "\xFF",
                                    " ", "\"\"\"\""});
      text += cells % 3 != 0 ? "," : Pick({"\n", "\n", "\r\n"});
    }
    return text;
  }

 private:
  std::string Pick(std::initializer_list<const char*> choices) {
    return choices.begin()[Below(choices.size())];
  }

  std::string Name() {
    if (ids_ > 0 && Below(2) == 0) {
      return Pick({"\"", "\"a", "\"b.", R"("\u00e9)"}) + std::to_string(Below(ids_)) + "\"";
    }
    return Pick({R"("a")", R"("b")", R"("c")", R"("l")", R"("\u0061")", R"("d.e")", R"("b.c")",
                 R"("a")", R"("b")", R"("c")",
                 R"("a name that does not fit the head of one edge, or even the next")"});
  }

  std::string AnyValue(int depth) {
    const size_t kind = Below(depth < 4 ? 10 : 7);
    if (kind < 3) {
      return Pick({"0", "-0", "7", "-12", "1.50", "1e3", "2E-2", "123456789012345678901234567890",
                   "1e999"});
    }
    if (kind < 5)
      return Pick(
          {R"("")", R"("x")", R"("é\n")", R"("\"\\")", R"("\ud83d\ude00\ud800")", R"("}\n{")"});
    if (kind == 5) return std::string("\"").append(Below(200), 'y').append("\"");
    if (kind == 6) return Pick({"true", "false", "null"});
    if (kind < 9) return Object(depth);
    std::string text = "[";
    for (size_t left = Below(4); left > 0; --left)
      text.append(AnyValue(depth + 1)).append(left > 1 ? "," : "");
    return text + "]";
  }

  std::mt19937 random_;
  bool spaced_;
  size_t ids_;
};

class JsonPaths : public ::testing::TestWithParam<Syntax> {};

TEST_P(JsonPaths, AcceptTheSameEventsAndGiveTheSameValues) {
  uint64_t matched = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    Texts texts(seed);
    std::string text;
    for (int count = 0; count < 25; ++count) {
      const std::string event = texts.Object(0);
      // A damaged copy follows the same edges up to the damage. Off lines, that may end the input.
      const bool damage = GetParam() == Syntax::kJsonLines || count > 20;
      for (const std::string& each : {event, damage ? texts.Damaged(event) : event}) {
        text.append(GetParam() == Syntax::kJsonElements ? ", " : "").append(each).append("\n");
      }
    }
    ASSERT_EQ(OnEveryVectorWidth([&] { return CompareJsonPaths(text, GetParam(), matched); }), "")
        << "seed " << seed;
  }
  EXPECT_GT(matched, 2000U);
}

TEST(VaryingNames, GiveTheSameValuesOnBothPaths) {
  uint64_t matched = 0;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    Texts texts(seed, seed % 2 == 0 ? 2 : 1000);
    std::string text;
    for (int count = 0; count < 600; ++count) {
      const std::string event = texts.Object(2);
      text.append(event).append("\n").append(texts.Damaged(event)).append("\n");
    }
    ASSERT_EQ(
        OnEveryVectorWidth([&] { return CompareJsonPaths(text, Syntax::kJsonLines, matched); }), "")
        << "seed " << seed;
  }
  EXPECT_GT(matched, 4000U);
}

INSTANTIATE_TEST_SUITE_P(Framings, JsonPaths,
                         ::testing::Values(Syntax::kJsonLines, Syntax::kJsonElements,
                                           Syntax::kJsonDocuments));

TEST(GeneralPath, AcceptsExactlyTheGrammar) {
  for (uint32_t seed = 0; seed < 5000; ++seed) {
    Texts texts(seed);
    ASSERT_EQ(CompareWithGrammar(texts.Damaged(texts.Object(0))), "") << "seed " << seed;
  }
  for (const size_t depth : {1023U, 1024U, 1025U}) {
    EXPECT_EQ(CompareWithGrammar(std::string(depth, '[') + std::string(depth, ']')), "");
  }
}

TEST(CsvPaths, GiveTheSameRows) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    const std::string text = Texts(seed).Csv();
    ASSERT_EQ(OnEveryVectorWidth([&] { return CompareCsvPaths(text); }), "") << "seed " << seed;
  }
}

// The share of 1,000 events that take the fast path, after `blocks` blocks of the same kind.
template <class MakeEvent>
double FastShare(JsonDecoder& decoder, int blocks, MakeEvent make_event) {
  uint64_t before = 0;
  for (int block = 0; block <= blocks; ++block) {
    ByteBuffer text;
    for (int count = 0; count < 1000; ++count) text.Append(make_event(block * 1000 + count) + "\n");
    text.Seal();
    Events events(1);
    before = decoder.matched();
    decoder.Decode(text.view(), 0, Syntax::kJsonLines, events);
    EXPECT_EQ(events.size(), 1000U);
  }
  return static_cast<double>(decoder.matched() - before) / 1000;
}

TEST(Layouts, PassIdsAsNamesAtAnyDepth) {
  const std::vector<FieldPath> fields{*FieldPath::Parse("a")};
  JsonDecoder decoder(fields);
  const auto event = [](int id) {
    const std::string name = "\"id" + std::to_string(id) + "\":";
    return "{" + name + R"(1,"a":2,"m":{)" + name + "{" + name + "true}}}";
  };
  EXPECT_EQ(FastShare(decoder, 2, event), 1);
}

TEST(Layouts, StandAsideForRaggedTextAndComeBack) {
  const std::vector<FieldPath> fields{*FieldPath::Parse("a")};
  JsonDecoder decoder(fields);
  const auto regular = [](int id) { return R"({"a":)" + std::to_string(id) + "}"; };
  // The known layout is given up with the rest, since looking for it no longer pays.
  const auto irregular = [&](int id) {
    return id % 10 == 0 ? regular(id)
                        : "{" + std::string(static_cast<size_t>(id % 900), ' ') + R"("a":1})";
  };
  EXPECT_EQ(FastShare(decoder, 1, regular), 1);
  EXPECT_EQ(FastShare(decoder, 4, irregular), 0);
  EXPECT_EQ(FastShare(decoder, 40, regular), 1);
}

}  // namespace
}  // namespace weir::testing

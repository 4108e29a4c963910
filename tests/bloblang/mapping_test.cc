#include "engine/bloblang/mapping.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "engine/bloblang/json.h"
#include "engine/decode/json_decoder.h"

namespace weir::bloblang {
namespace {

// The same text for equal values, however their numbers are spelled.
std::string Canonical(std::string_view json, Arena& arena) {
  const Datum value = ParseJson(arena.Copy(json), Numbers::kDoubles, arena);
  ByteBuffer text;
  return !value.failed() && WriteJson(value, {}, text) ? std::string(text.view()) : "not JSON";
}

std::string Canonical(Datum value, Arena& arena) {
  ByteBuffer text;
  WriteJson(value, {}, text);
  return Canonical(text.view(), arena);
}

// Each line of mappings.jsonl, whose expected values are model-labelled, is one message through one
// mapping: `output` is compared as JSON, `output_raw` as bytes. An `error` comes while parsing if
// the name starts with `syntax_`.
std::vector<Datum> Cases(Arena& arena) {
  std::vector<Datum> cases;
  std::ifstream file(WEIR_MAPPING_CASES);
  for (std::string line; std::getline(file, line);) {
    cases.push_back(ParseJson(arena.Copy(line), Numbers::kAsSpelled, arena));
  }
  return cases;
}

// With `by_cells`, a decoder first reads the fields, as it does for an input's lines.
void CheckCase(Datum example, bool by_cells) {
  const std::string_view name = example.Find("name")->text();
  SCOPED_TRACE(name);
  std::vector<FieldPath> fields;
  const absl::StatusOr<Mapping> mapping =
      Mapping::Compile(example.Find("mapping")->text(), {.fields = &fields});
  ASSERT_EQ(mapping.ok(), !name.starts_with("syntax_")) << mapping.status();
  if (!mapping.ok()) return;
  Arena arena;
  Message message(example.Find("input")->text());
  Events events(fields.size());
  if (by_cells) {
    JsonDecoder(fields, /*learn=*/false, Containers::kAsSpelled)
        .Decode(message.Text(arena), 0, Syntax::kJsonEvent, events);
    if (events.size() == 1) message.SetCells(events.columns(), 0);
  }
  if (const Datum* const metadata = example.Find("meta")) message.metadata = *metadata;
  Context context(arena, {&message, 1});
  Message result;
  ASSERT_EQ(mapping->Map(context, 0, result), example.Find("deleted") == nullptr);
  ASSERT_EQ(result.flagged(), example.Find("error") != nullptr) << result.error.text();
  if (const Datum* const output = example.Find("output")) {
    EXPECT_EQ(Canonical(result.Text(arena), arena), Canonical(*output, arena));
  }
  if (const Datum* const raw = example.Find("output_raw")) {
    EXPECT_EQ(result.Text(arena), raw->text());
  }
  if (const Datum* const metadata = example.Find("output_meta")) {
    EXPECT_EQ(Canonical(result.metadata, arena), Canonical(*metadata, arena));
  }
}

TEST(Mapping, Cases) {
  Arena arena;
  const std::vector<Datum> cases = Cases(arena);
  ASSERT_GT(cases.size(), 100U);
  for (const Datum example : cases) {
    CheckCase(example, /*by_cells=*/false);
    // The counts of `count()` last as long as the process.
    if (example.Find("name")->text() != "counters") CheckCase(example, /*by_cells=*/true);
  }
}

TEST(Mapping, DamagedMappingsAreRefusedOrRun) {
  Arena cases_arena;
  std::mt19937 random(3);
  size_t ran = 0;
  for (const Datum example : Cases(cases_arena)) {
    if (example.Find("name")->text().find("limit") != std::string_view::npos) continue;
    const std::string_view original = example.Find("mapping")->text();
    for (int round = 0; round < 20 && !original.empty(); ++round) {
      std::string text(original);
      text.replace(random() % text.size(), random() % 4,
                   original.substr(random() % original.size(), random() % 3));
      const absl::StatusOr<Mapping> mapping = Mapping::Compile(text);
      if (!mapping.ok()) {
        EXPECT_TRUE(mapping.status().message().back() == '^') << mapping.status();
        continue;
      }
      Arena arena;
      Message message(example.Find("input")->text());
      Context context(arena, {&message, 1});
      if (mapping->Mutate(context, 0)) message.Text(arena);
      ++ran;
    }
  }
  EXPECT_GT(ran, 100U);
}

class Batch : public testing::Test {
 protected:
  Batch() {
    for (const char* const text : {R"({"v":1})", R"({"v": 2})"})
      messages_.emplace_back(arena_.Copy(text));
  }

  std::string Interpolated(std::string_view text, size_t index = 0) {
    const absl::StatusOr<Interpolation> interpolation = Interpolation::Compile(text);
    if (!interpolation.ok()) return "refused";
    Context context(arena_, messages_);
    const Datum result = interpolation->Evaluate(context, index);
    return result.failed() ? "failed" : std::string(result.text());
  }

  std::string Checked(std::string_view text) {
    Context context(arena_, messages_);
    const Datum result = Mapping::Compile(text)->Check(context, 0);
    return result.failed() ? "failed" : std::string(ToText(context, result));
  }

  Arena arena_;
  std::vector<Message> messages_;
};

TEST_F(Batch, Interpolates) {
  EXPECT_EQ(Interpolated(R"(a $5 ${! this.v }/${!{"k": this.no}}/${{! x }})"),
            R"(a $5 1/{"k":null}/${! x })");
  EXPECT_EQ(Interpolated(R"(${! json("v").from_all() } ${! this.v.from_all() })", 1),
            "[1,2] [2,2]");
  EXPECT_EQ(Interpolated("${! this.v.length() }"), "failed");
  EXPECT_EQ(Interpolated("${! this.v"), "refused");
}

TEST_F(Batch, ChecksReadTheResultAsJson) {
  EXPECT_EQ(Checked("batch_size() == 2"), "true");
  EXPECT_EQ(Checked(R"(root = "false")"), "false");
  for (const char* const text : {"1", "null", "deleted()", R"("yes")", "if false { true }"}) {
    EXPECT_EQ(Checked(text), "failed") << text;
  }
}

TEST_F(Batch, AFailureDiscardsAMappingButNotAMutation) {
  const absl::StatusOr<Mapping> mapping = Mapping::Compile(
      "meta k = 1\nroot.w = 5\nroot.x = this.w\nif true {\n  root.y = throw(\"no\")\n}");
  Context context(arena_, messages_);
  Message mapped;
  ASSERT_TRUE(mapping->Map(context, 1, mapped));
  EXPECT_EQ(mapped.error.text(), "failed assignment (line 5): no");
  EXPECT_EQ(mapped.Text(arena_), R"({"v": 2})");
  EXPECT_EQ(mapped.metadata.size(), 0U);
  ASSERT_TRUE(mapping->Mutate(context, 1));
  EXPECT_EQ(messages_[1].Text(arena_), R"({"v":2,"w":5,"x":5})");
  EXPECT_EQ(messages_[1].metadata.size(), 1U);
}

TEST_F(Batch, ImportsMapsAndMappings) {
  const std::filesystem::path folder =
      testing::TempDir() + "weir-imports-" + std::to_string(getpid());
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "maps.blobl") << "map twice {\n  root = this * 2\n}\n";
  std::ofstream(folder / "main.blobl") << "import \"maps.blobl\"\nroot = this.v.apply(\"twice\")\n";
  std::ofstream(folder / "loop.blobl") << "import \"loop.blobl\"\n";
  const absl::StatusOr<Mapping> mapping =
      Mapping::Compile(R"(from "main.blobl")", {.directory = folder});
  EXPECT_FALSE(Mapping::Compile(R"(from "loop.blobl")", {.directory = folder}).ok());
  std::filesystem::remove_all(folder);
  ASSERT_TRUE(mapping.ok()) << mapping.status();
  Context context(arena_, messages_);
  EXPECT_EQ(mapping->Evaluate(context, 1).as_int(), 4);
}

}  // namespace
}  // namespace weir::bloblang

#include <memory>
#include <utility>

#include "absl/strings/str_format.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/error_port.h"
#include "tools/fields/suggestion.h"
#include "tools/fields/survey.h"
#include "tools/job_flags.h"
#include "tools/row_writer.h"

namespace weir::cli {
namespace {

constexpr const char* kFieldsExamples = R"(Examples:
    weir fields app.log.gz
    weir fields export.csv --encoding windows-1252 --format csv)";

constexpr uint64_t kExactDistinct = 2048;

struct FieldsRequest {
  std::string input = "-";
  uint64_t sample_bytes = uint64_t{256} << 20;
  JobConfig config;
  std::string errors;
  /// The flags that say how to read the input, as they were given.
  std::vector<std::string> input_flags;
};

// Never 0% or 100% unless it is exactly that.
std::string NullShare(uint64_t nulls, uint64_t events) {
  const double percent =
      nulls == 0 ? 0 : 100 * static_cast<double>(nulls) / static_cast<double>(events);
  if (nulls > 0 && percent < 1) return "<1%";
  return nulls < events && percent > 99 ? ">99%" : absl::StrFormat("%.0f%%", percent);
}

absl::Status WriteFields(const fields::Survey& survey, const OutputSpec& output, OutputFile& out) {
  const bool for_people = output.format == OutputFormat::kTable;
  Arena arena;
  const auto text = [&](const std::string& cell) { return Value::String(arena.Copy(cell)); };
  std::vector<Value> cells;
  for (const fields::Field& field : survey.fields) {
    const uint64_t nulls = survey.events - field.filled;
    cells.insert(cells.end(), {text(field.path), text(field.TypeNames())});
    if (for_people) {
      const std::string distinct =
          Concat(field.distinct < kExactDistinct ? "" : "~", field.distinct);
      cells.insert(cells.end(), {text(absl::StrFormat("%5s", NullShare(nulls, survey.events))),
                                 text(absl::StrFormat("%8s", distinct))});
    } else {
      cells.insert(cells.end(),
                   {Value::Number(static_cast<double>(nulls) / static_cast<double>(survey.events)),
                    Value::Int(static_cast<int64_t>(field.distinct))});
    }
    cells.push_back(field.example.empty() ? Value::Null() : text(field.example));
  }
  RowWriter writer(output, [&](std::string_view bytes) { return out.Write(bytes); });
  writer.Open({"path", "types", "nulls", "distinct", "example"});
  WEIR_RETURN_IF_ERROR(writer.Write(cells));
  return writer.End();
}

std::string Closing(const fields::Survey& survey, const FieldsRequest& request) {
  std::string text = Concat("\n", survey.events, survey.events == 1 ? " event" : " events");
  if (!survey.records.empty()) text += ", in an array inside one document";
  text += survey.complete ? "." : ", from the start of the input; --sample reads more.";
  if (survey.overflowed)
    text += Concat(" Only the first ", fields::kMostFields, " fields are listed.");
  std::vector<std::string> words = {"weir", "group"};
  if (request.input != "-")
    words.push_back(Concat(request.input.starts_with('-') ? "./" : "", request.input));
  words.insert(words.end(), request.input_flags.begin(), request.input_flags.end());
  for (std::string& flag : fields::SuggestFlags(survey)) words.push_back(std::move(flag));
  return Concat(text, " To start from:\n\n", fields::ShellLine(words), "\n");
}

absl::StatusOr<int> RunFields(FieldsRequest& request) {
  OutputSpec& output = request.config.options.output;
  if (!request.config.Has("format")) output.format = OutputFormat::kTable;
  WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputs({&request.input, 1}));
  const std::vector<NamedOutput> outputs = {{"--errors", request.errors}};
  WEIR_RETURN_IF_ERROR(RefuseOverlap(outputs, files));
  ErrorPort errors;
  WEIR_RETURN_IF_ERROR(errors.Open(request.errors, /*stream=*/false));
  const auto survey =
      fields::SurveyInput(files.front(), request.config.input, request.sample_bytes,
                          [&](std::span<const Reject> rejects) { return errors.Write(rejects); });
  errors.ReportCounts();
  if (!survey.ok()) return survey.status();
  if (survey->fields.empty()) {
    Say(survey->complete ? "no fields were found" : "no fields were found; --sample reads more");
  } else {
    OutputFile out;
    WEIR_RETURN_IF_ERROR(out.Open("-", OutputFile::Mode::kAppend));
    WEIR_RETURN_IF_ERROR(WriteFields(*survey, output, out));
    if (output.format == OutputFormat::kTable)
      WEIR_RETURN_IF_ERROR(out.Write(Closing(*survey, request)));
  }
  return errors.ExitStatus(survey->events + errors.rejected());
}

}  // namespace

Command FieldsCommand() {
  const auto request = std::make_shared<FieldsRequest>();
  Command command = {.name = "fields",
                     .summary = "List an input's fields, and suggest a first weir group command",
                     .examples = kFieldsExamples,
                     .flags = {{.name = "FILE",
                                .help = "The input (default: standard input)",
                                .take = Into(request->input)}},
                     .run = [request] { return RunFields(*request); }};
  for (Flag& flag : Only(JobFlags(request->config), {"Input", "--format"})) {
    if (flag.name == "--format") {
      flag.help = "How to write the list (default: table, with the command)";
    } else {
      flag.take = [&given = request->input_flags, name = flag.name,
                   take = flag.take](std::string_view text) {
        given.insert(given.end(), {name, std::string(text)});
        return take(text);
      };
    }
    command.flags.push_back(std::move(flag));
  }
  command.Add({
      {"Input", "--sample", "SIZE", "How much of the input's start to read (default: 256MiB)",
       Into(request->sample_bytes, ParseSize)},
      {"Output", "--errors", "FILE", "Where unreadable events go (default: ten to standard error)",
       Into(request->errors)},
  });
  return command;
}

}  // namespace weir::cli

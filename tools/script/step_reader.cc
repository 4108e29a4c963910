#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tools/input_text.h"
#include "tools/script/order_check.h"
#include "tools/script/table_reader.h"

namespace weir::cli {
namespace {

// The engine does the step. A reader beside it sees the same text: until it has the header, and for
// a presorted step to the end, to tell where the engine may be flushed without splitting a group.
class StepReader final : public TableReader {
 public:
  StepReader(AdverityStep step, TableSetup setup)
      : step_(std::move(step)), setup_(std::move(setup)), order_(setup_.name, step_.spec) {}
  ~StepReader() override {
    if (engine_ != nullptr) engine_->Cancel();
  }

  absl::Status Start(EngineOptions options) {
    GroupSpec spec = step_.spec;
    std::vector<FieldPath> fields;
    for (const std::string& key : spec.by) fields.push_back(*FieldPath::Parse(key));
    for (const AggregationSpec& rule : spec.aggregations) {
      for (const std::string& source : rule.arguments) fields.push_back(*FieldPath::Parse(source));
    }
    reader_.emplace(setup_.name, setup_.input, std::move(fields),
                    [this](const EventReader::Batch& batch) { return Follow(batch); });
    // The engine would add a count whose name a key might have.
    if (spec.aggregations.empty())
      spec.aggregations = {{absl::StrJoin(spec.by, "") + "_", "count"}};
    if (step_.presorted) spec.sort.clear();  // first appearance is that order
    options.aggregators = AdverityAggregators();
    options.output = {.format = OutputFormat::kNone};
    setup_.ports.rows = [this](const Rows& rows) { return WriteRows(rows.rows); };
    WEIR_ASSIGN_OR_RETURN(engine_, Engine::Start(spec, setup_.ports, options));
    return absl::OkStatus();
  }

  absl::Status Add(std::string_view text) override {
    WEIR_RETURN_IF_ERROR(OpenProducer(/*encoding=*/""));
    if (framed_ && !step_.presorted) return producer_->Push(text);
    unpushed_.append(text);
    WEIR_RETURN_IF_ERROR(reader_->Add(text));
    return framed_ && !step_.presorted ? PushUpTo(pushed_ + unpushed_.size()) : absl::OkStatus();
  }

  absl::Status Finish() override {
    WEIR_RETURN_IF_ERROR(OpenProducer(/*encoding=*/""));
    if (!framed_ || step_.presorted) WEIR_RETURN_IF_ERROR(reader_->Finish());
    WEIR_RETURN_IF_ERROR(PushUpTo(pushed_ + unpushed_.size()));
    return Close();
  }

  absl::Status ReadFile(const InputFile& file, const std::string& encoding) override {
    if (step_.presorted) return TableReader::ReadFile(file, encoding);
    WEIR_RETURN_IF_ERROR(OpenProducer(encoding));
    const auto peek = [this](std::string_view text) {
      return framed_ ? absl::OkStatus() : reader_->Add(text);
    };
    WEIR_RETURN_IF_ERROR(ReadInputText(file, encoding, peek, [this] { return framed_; }).status());
    if (!framed_) WEIR_RETURN_IF_ERROR(reader_->Finish());
    WEIR_ASSIGN_OR_RETURN(const Descriptor opened, OpenInput(file));
    WEIR_RETURN_IF_ERROR(producer_->ReadFrom(opened.get()));
    return Close();
  }

  Counters counters() const override { return engine_->counters(); }

 private:
  absl::Status OpenProducer(const std::string& encoding) {
    if (producer_) return absl::OkStatus();
    ProducerOptions options{.name = setup_.name, .input = setup_.input, .live = false};
    options.input.encoding = encoding;
    WEIR_ASSIGN_OR_RETURN(producer_, engine_->NewProducer(options));
    return absl::OkStatus();
  }

  void OpenWriters() {
    if (std::exchange(framed_, true)) return;
    std::vector<std::string> columns = step_.columns;
    const std::shared_ptr<const Format> csv = reader_->csv_format();
    for (size_t key = 0; csv != nullptr && !csv->header.empty() && key < step_.spec.by.size();
         ++key) {
      const std::string_view in_file = Trimmed(csv->header[csv->columns[key]]);
      if (std::find(columns.begin(), columns.end(), in_file) == columns.end())
        columns[key] = in_file;
    }
    for (RowWriter& writer : setup_.writers) {
      writer.Open(columns, csv != nullptr ? csv->number_style : NumberStyle::kPlain);
    }
  }

  absl::Status Follow(const EventReader::Batch& batch) {
    OpenWriters();
    if (!step_.presorted) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(const std::optional<uint64_t> new_group, order_.LastNewGroup(batch));
    if (new_group) {
      WEIR_RETURN_IF_ERROR(PushUpTo(*new_group));
      WEIR_RETURN_IF_ERROR(engine_->Flush());
    }
    return PushUpTo(std::min(batch.offset + batch.text.size(), pushed_ + unpushed_.size()));
  }

  absl::Status PushUpTo(uint64_t offset) {
    const size_t bytes = offset - std::exchange(pushed_, offset);
    absl::Status status = producer_->Push({unpushed_.data(), bytes});
    unpushed_.erase(0, bytes);
    return status;
  }

  absl::Status WriteRows(std::span<const Row> rows) {
    std::vector<Value> cells;
    for (const Row& row : rows) {
      const std::span<const Value> shown = row.values.first(step_.columns.size());
      cells.insert(cells.end(), shown.begin(), shown.end());
    }
    for (RowWriter& writer : setup_.writers) WEIR_RETURN_IF_ERROR(writer.Write(cells));
    return absl::OkStatus();
  }

  absl::Status Close() {
    OpenWriters();
    WEIR_RETURN_IF_ERROR(engine_->Close());
    for (RowWriter& writer : setup_.writers) WEIR_RETURN_IF_ERROR(writer.End());
    return absl::OkStatus();
  }

  const AdverityStep step_;
  TableSetup setup_;
  OrderCheck order_;
  std::optional<EventReader> reader_;
  /// The reader has seen how the table is framed, and the writers are open.
  bool framed_ = false;
  uint64_t pushed_ = 0;
  std::string unpushed_;
  std::optional<Producer> producer_;
  /// Last, since its callbacks use the rest.
  std::unique_ptr<Engine> engine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableReader>> NewStepReader(AdverityStep step, EngineOptions options,
                                                           TableSetup setup) {
  auto reader = std::make_unique<StepReader>(std::move(step), std::move(setup));
  WEIR_RETURN_IF_ERROR(reader->Start(std::move(options)));
  return reader;
}

}  // namespace weir::cli

#include "tools/script/table_reader.h"

#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/event_reader.h"
#include "tools/input_text.h"

namespace weir::cli {
namespace {

class CopyingReader final : public TableReader {
 public:
  explicit CopyingReader(TableSetup setup)
      : setup_(std::move(setup)),
        reader_(setup_.name, setup_.input, {},
                [this](const EventReader::Batch& batch) { return Copy(batch); }) {}

  absl::Status Add(std::string_view text) override {
    counters_.bytes += text.size();
    return reader_.Add(text);
  }

  absl::Status Finish() override {
    WEIR_RETURN_IF_ERROR(reader_.Finish());
    for (RowWriter& writer : setup_.writers) WEIR_RETURN_IF_ERROR(writer.End());
    return absl::OkStatus();
  }

  Counters counters() const override { return counters_; }

 private:
  absl::Status Copy(const EventReader::Batch& batch) {
    const std::shared_ptr<const Format> csv = reader_.csv_format();
    if (csv == nullptr && batch.events.size() > 0) {
      return UsageError(setup_.name, " is JSON, which has no columns to pass on: end the script ",
                        "with an aggregate step that has no subtable");
    }
    counters_.events += batch.events.size() + batch.rejects.size();
    counters_.grouped += batch.events.size();
    counters_.rows += batch.events.size();
    counters_.rejected += batch.rejects.size();
    for (const Reject& reject : batch.rejects) {
      ++counters_.rejected_by_reason[static_cast<size_t>(reject.reason)];
    }
    WEIR_RETURN_IF_ERROR(setup_.ports.rejects(batch.rejects));
    if (csv == nullptr) return absl::OkStatus();
    cells_.clear();
    for (size_t row = 0; row < batch.events.size(); ++row) {
      for (size_t column = 0; column < csv->header.size(); ++column) {
        cells_.push_back(batch.events.columns()[column][row]);
      }
    }
    for (RowWriter& writer : setup_.writers) {
      writer.Open(csv->header, csv->number_style);
      WEIR_RETURN_IF_ERROR(writer.Write(cells_));
    }
    return absl::OkStatus();
  }

  TableSetup setup_;
  EventReader reader_;
  std::vector<Value> cells_;
  Counters counters_;
};

}  // namespace

absl::Status TableReader::ReadFile(const InputFile& file, const std::string& encoding) {
  WEIR_RETURN_IF_ERROR(
      ReadInputText(file, encoding, [this](std::string_view text) { return Add(text); }).status());
  return Finish();
}

std::unique_ptr<TableReader> NewCopyingReader(TableSetup setup) {
  return std::make_unique<CopyingReader>(std::move(setup));
}

}  // namespace weir::cli

#include "engine/kafka/outputs.h"

#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::kafka {

absl::Status Outputs::Open(const StopFlag& stop) {
  if (kafka_.output_topic.empty() && kafka_.errors_topic.empty()) return absl::OkStatus();
  writer_.emplace(stop, [this](std::string_view text) { Warn(text); });
  WEIR_RETURN_IF_ERROR(writer_->Open(kafka_.settings));
  if (!kafka_.output_topic.empty()) {
    WEIR_ASSIGN_OR_RETURN(output_partitions_, writer_->CountPartitions(kafka_.output_topic));
  }
  if (kafka_.errors_topic.empty()) return absl::OkStatus();
  return writer_->CountPartitions(kafka_.errors_topic).status();
}

Ports Outputs::RowPorts(size_t keys) {
  return {.rows =
              [this, stream = std::make_shared<RowStream>(RowStream{keys})](const Rows& rows) {
                if (!rows.text.empty() || !rows.rows.empty()) wrote_rows_ = true;
                return kafka_.output_topic.empty() ? ToPort(rows, *stream) : ToTopic(rows, *stream);
              },
          .warning = [this](std::string_view text) { Advise(text); }};
}

absl::Status Outputs::ToPort(Rows rows, RowStream& stream) {
  const std::lock_guard lock(port_mutex_);
  const bool has_header = output_.format == OutputFormat::kCsv && !stream.begun;
  const std::string_view header = rows.text.substr(0, has_header ? rows.text.find('\n') + 1 : 0);
  if (header == csv_header_) rows.text.remove_prefix(header.size());
  used_ports_ = true;
  WEIR_RETURN_IF_ERROR(ports_.rows(rows));
  if (!header.empty()) {
    csv_header_ = header;
    stream.begun = true;
  }
  return absl::OkStatus();
}

// A message is a line. Its key is the row's keys, so that a group's rows stay in order.
absl::Status Outputs::ToTopic(const Rows& rows, RowStream& stream) {
  ByteBuffer key;
  std::string_view text = rows.text;
  for (size_t row = 0, end = 0; (end = text.find('\n')) != kNotFound; ++row) {
    key.Clear();
    key.Append('[');
    for (size_t column = 0; output_.wrap.empty() && column < stream.keys; ++column) {
      if (column > 0) key.Append(',');
      AppendJson(rows.rows[row].values[column], key);
    }
    key.Append(']');
    std::string_view line = text.substr(0, end);
    if (!stream.unfinished_line.empty()) line = stream.unfinished_line.append(line);
    WEIR_RETURN_IF_ERROR(writer_->Send({kafka_.output_topic, line, key.view()}));
    stream.unfinished_line.clear();
    text.remove_prefix(end + 1);
  }
  stream.unfinished_line.append(text);
  return absl::OkStatus();
}

absl::Status Outputs::Send(std::span<const Reject> rejects) {
  if (rejects.empty()) return absl::OkStatus();
  if (ports_.rejects) {
    const std::lock_guard lock(port_mutex_);
    used_ports_ = true;
    WEIR_RETURN_IF_ERROR(ports_.rejects(rejects));
  } else if (kafka_.errors_topic.empty()) {
    return absl::DataLossError(
        Concat("there is no error port, and an event was rejected: ", rejects[0].message));
  }
  if (kafka_.errors_topic.empty()) return absl::OkStatus();
  for (const Reject& reject : rejects) {
    std::string line = reject.ToJson();
    // An escape takes up to six bytes. The offset still leads to the whole event.
    if (line.size() > kRoomyMessageBytes) line = reject.ToJson(kRoomyMessageBytes / 6);
    line.pop_back();
    const std::string key =
        Concat(reject.source, "/", reject.partition.value_or(0), "/", reject.line);
    WEIR_RETURN_IF_ERROR(writer_->Send({kafka_.errors_topic, line, key}));
  }
  return absl::OkStatus();
}

void Outputs::Advise(std::string_view text) {
  const std::lock_guard lock(port_mutex_);
  if (ports_.warning && advice_.emplace(text).second) ports_.warning(text);
}

void Outputs::Warn(std::string_view text) {
  const std::lock_guard lock(port_mutex_);
  if (ports_.warning) ports_.warning(text);
}

absl::Status Outputs::Deliver() {
  if (writer_) WEIR_RETURN_IF_ERROR(writer_->Flush());
  const std::lock_guard lock(port_mutex_);
  return used_ports_.exchange(false) && kafka_.make_durable ? kafka_.make_durable()
                                                            : absl::OkStatus();
}

}  // namespace weir::kafka

#include "engine/connectors/body_lines.h"

#include <algorithm>
#include <span>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/scan.h"
#include "engine/decode/sniff.h"
#include "engine/decode/unpacker.h"

namespace weir {
namespace {

// Plain text is not copied.
absl::Status Unpack(ByteBuffer& body, size_t max_bytes) {
  constexpr size_t kTellingBytes = 16;
  ByteBuffer text;
  const auto add = [&](std::string_view piece) {
    if (text.size() + piece.size() > max_bytes) {
      return absl::ResourceExhaustedError(
          Concat("unpacked, the body is over the limit of ", max_bytes, " bytes"));
    }
    text.Append(piece);
    return absl::OkStatus();
  };
  Unpacker unpacker("");
  const std::string_view head = body.view().substr(0, kTellingBytes);
  WEIR_RETURN_IF_ERROR(unpacker.Add(head, add));
  if (unpacker.passes_through() && text.view() == head) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(unpacker.Add(body.view().substr(head.size()), add));
  WEIR_RETURN_IF_ERROR(unpacker.Finish(add));
  body.swap(text);
  return absl::OkStatus();
}

// Leaves only the events, with commas and spaces between them.
absl::Status EraseFraming(Framer& framer, std::span<char> text) {
  for (size_t offset = 0;;) {
    const Frame frame = framer.Next(text.subspan(offset), /*last=*/true);
    if (frame.breakage) {
      return absl::DataLossError(
          Concat("at byte ", offset + frame.breakage->offset, ": ", frame.breakage->message));
    }
    if (!frame.faults.empty()) return absl::DataLossError(frame.faults.front().message);
    if (frame.size == 0) return absl::OkStatus();
    offset += frame.size;
  }
}

// Of the value that `text` starts with, or 0 if it never ends.
size_t ValueBytes(std::string_view text) {
  if (text.starts_with('{') || text.starts_with('[')) {
    BracketScan scan;
    ScanBrackets(text, /*first_only=*/true, scan);
    return scan.value_end;
  }
  size_t end = 1;
  if (text.starts_with('"')) {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  }
  return std::min(text.find_first_of(",{[", end), text.size());
}

absl::Status PutOnLines(std::string_view values, ByteBuffer& lines) {
  for (size_t at = 0; (at = values.find_first_not_of(", \t\r\n", at)) != std::string_view::npos;) {
    const size_t bytes = ValueBytes(values.substr(at));
    if (bytes == 0) return absl::DataLossError(Concat("at byte ", at, ": this is never closed"));
    const size_t begin = lines.size();
    lines.Append(Trimmed(values.substr(at, bytes)));
    std::replace(lines.data() + begin, lines.data() + lines.size(), '\n', ' ');
    lines.Append('\n');
    at += bytes;
  }
  return absl::OkStatus();
}

// `{...}{...}`, which is Fluent Bit's json_stream.
bool IsRunOfObjects(std::string_view text) {
  text = Trimmed(text);
  return text.starts_with('{') && text.find('\n') == std::string_view::npos &&
         ValueBytes(text) > 0 && text.substr(ValueBytes(text)).starts_with('{');
}

}  // namespace

absl::Status BodyToLines(ByteBuffer& body, const std::string& records, size_t max_bytes) {
  WEIR_RETURN_IF_ERROR(Unpack(body, max_bytes));
  if (Trimmed(body.view()).empty()) {
    body.Clear();
    return absl::OkStatus();
  }
  if (!body.view().ends_with('\n')) body.Append('\n');
  body.Seal();

  const InputSpec json = {.format = InputFormat::kJson, .records = records};
  WEIR_ASSIGN_OR_RETURN(const Sniffed sniffed, Sniff(body.view(), /*last=*/true, "", json, {}));
  if (sniffed.framer->separates_with_commas()) {
    WEIR_RETURN_IF_ERROR(EraseFraming(*sniffed.framer, {body.data(), body.size()}));
  } else if (!IsRunOfObjects(body.view())) {
    return absl::OkStatus();
  }
  ByteBuffer lines;
  lines.Reserve(body.size());
  WEIR_RETURN_IF_ERROR(PutOnLines(body.view(), lines));
  body.swap(lines);
  return absl::OkStatus();
}

}  // namespace weir

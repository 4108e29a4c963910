#include "engine/decode/unpacker.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/decompressors.h"

namespace weir {

namespace {

using namespace std::string_view_literals;

class Recoder final : public ByteFilter {
 public:
  explicit Recoder(std::string encoding)
      : encoding_(std::move(encoding)), converter_(iconv_open("UTF-8", encoding_.c_str())) {}
  ~Recoder() override {
    if (known()) iconv_close(converter_);
  }

  bool known() const { return reinterpret_cast<intptr_t>(converter_) != -1; }

  absl::Status Add(std::string_view bytes, Sink sink) override {
    std::string held;
    if (!partial_.empty()) bytes = held = std::exchange(partial_, {}).append(bytes);
    char* in = const_cast<char*>(bytes.data());
    for (size_t left = bytes.size(); left > 0;) {
      char* out = piece_.get();
      size_t room = kPieceBytes;
      const int error = iconv(converter_, &in, &left, &out, &room) == SIZE_MAX ? errno : 0;
      WEIR_RETURN_IF_ERROR(sink({piece_.get(), kPieceBytes - room}));
      if (error == EINVAL) partial_.assign(in, std::exchange(left, 0));
      if (error != 0 && error != EINVAL && error != E2BIG) return Invalid();
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Sink /*sink*/) override {
    return partial_.empty() ? absl::OkStatus() : Invalid();
  }

 private:
  absl::Status Invalid() const {
    return absl::DataLossError(
        Concat("the text is not ", encoding_, "; name its encoding with --encoding"));
  }

  const std::string encoding_;
  iconv_t converter_;
  std::string partial_;  // the start of a character
};

// Each is given the name of an encoding.
template <auto kNew>
std::unique_ptr<ByteFilter> Unpack(std::string_view /*encoding*/) {
  return kNew();
}

std::unique_ptr<ByteFilter> Recode(std::string_view encoding) {
  const bool utf8 = encoding.empty() || absl::EqualsIgnoreCase(Absl(encoding), "UTF-8");
  return utf8 ? nullptr : std::make_unique<Recoder>(std::string(encoding));
}

// The bytes that an input may start with, and what they call for. A byte order mark names an
// encoding, and is dropped.
struct Mark {
  std::string_view bytes;
  std::unique_ptr<ByteFilter> (*make)(std::string_view encoding);
  std::string_view encoding;
};

constexpr auto kPackingMarks = std::to_array<Mark>({
    {"\x1F\x8B", Unpack<NewGunzip>},
    {"\x28\xB5\x2F\xFD", Unpack<NewUnzstd>},
    {"\x50\x2A\x4D\x18", Unpack<NewUnzstd>},  // the skippable frame that pzstd starts with
    {"", Recode},
});

constexpr auto kEncodingMarks = std::to_array<Mark>({
    {"\xEF\xBB\xBF", Recode, "UTF-8"},
    {"\xFF\xFE\0\0"sv, Recode, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, Recode, "UTF-32BE"},
    {"\xFF\xFE", Recode, "UTF-16LE"},
    {"\xFE\xFF", Recode, "UTF-16BE"},
    {"", Recode},
});

}  // namespace

// Holds the first bytes back until it is clear which mark they are. The last mark is empty.
class Unpacker::Stage {
 public:
  // `encoding` counts if no mark names one.
  Stage(std::span<const Mark> marks, std::string encoding)
      : marks_(marks), encoding_(std::move(encoding)) {}

  absl::Status Add(std::string_view bytes, bool last, Sink sink) {
    std::string held;
    if (!marks_.empty()) {
      if (!start_.empty()) bytes = held = std::exchange(start_, {}).append(bytes);
      const auto mark = std::find_if(marks_.begin(), marks_.end(), [&](const Mark& candidate) {
        return bytes.starts_with(candidate.bytes) || (!last && candidate.bytes.starts_with(bytes));
      });
      if (bytes.size() < mark->bytes.size()) {
        start_ = bytes;
        return absl::OkStatus();
      }
      if (!mark->encoding.empty()) bytes.remove_prefix(mark->bytes.size());
      filter_ = mark->make(mark->encoding.empty() ? encoding_ : mark->encoding);
      marks_ = {};
    }
    if (filter_ == nullptr) return sink(bytes);
    WEIR_RETURN_IF_ERROR(filter_->Add(bytes, sink));
    return last ? filter_->Finish(sink) : absl::OkStatus();
  }

  bool passes_through() const { return marks_.empty() && filter_ == nullptr; }

 private:
  std::span<const Mark> marks_;
  const std::string encoding_;
  std::string start_;
  std::unique_ptr<ByteFilter> filter_;
};

Unpacker::Unpacker(const std::string& encoding)
    : packing_(std::make_unique<Stage>(kPackingMarks, "")),
      encoding_(std::make_unique<Stage>(kEncodingMarks, encoding)) {}

Unpacker::~Unpacker() = default;

absl::Status Unpacker::Add(std::string_view bytes, Sink sink) {
  return packing_->Add(bytes, false,
                       [&](std::string_view text) { return encoding_->Add(text, false, sink); });
}

absl::Status Unpacker::Finish(Sink sink) {
  WEIR_RETURN_IF_ERROR(packing_->Add(
      "", true, [&](std::string_view text) { return encoding_->Add(text, false, sink); }));
  return encoding_->Add("", true, sink);
}

bool Unpacker::passes_through() const {
  return packing_->passes_through() && encoding_->passes_through();
}

absl::Status CheckEncoding(const std::string& encoding) {
  if (encoding.empty() || Recoder(encoding).known()) return absl::OkStatus();
  return UsageError(Quoted(encoding), " is unknown; `iconv -l` lists the encodings");
}

}  // namespace weir

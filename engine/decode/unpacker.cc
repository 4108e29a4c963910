#include "engine/decode/unpacker.h"

#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "aggregators/json_text.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {

class Unpacker::Filter {
 public:
  virtual ~Filter() = default;
  virtual absl::Status Add(std::string_view bytes, Sink sink) = 0;
  virtual absl::Status Finish() = 0;

 protected:
  static constexpr size_t kPieceBytes = size_t{128} << 10;
  std::vector<char> piece_ = std::vector<char>(kPieceBytes);
};

namespace {

using Filter = Unpacker::Filter;
using Sink = Unpacker::Sink;
using namespace std::string_view_literals;

class Gzip final : public Filter {
 public:
  Gzip() { isal_inflate_init(&state_); }

  absl::Status Add(std::string_view bytes, Sink sink) override {
    // ISA-L needs a member's header in one piece.
    constexpr size_t kLongestHeader = size_t{1} << 20;
    std::string held;
    if (!header_.empty()) bytes = held = std::exchange(header_, {}).append(bytes);
    while (!bytes.empty()) {
      if (!in_member_) {
        // Zeros may pad the last member.
        bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
        if (bytes.empty()) break;
        const int result = ReadHeader(bytes);
        if (result == ISAL_END_INPUT && bytes.size() < kLongestHeader) {
          header_ = bytes;
          break;
        }
        if (result != ISAL_DECOMP_OK) return absl::DataLossError("the gzip data is damaged");
      }
      WEIR_RETURN_IF_ERROR(Inflate(bytes, sink));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    return in_member_ || !header_.empty() ? absl::DataLossError("the gzip data is cut short")
                                          : absl::OkStatus();
  }

 private:
  uint32_t Offer(std::string_view bytes) {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    return state_.avail_in = static_cast<uint32_t>(std::min<size_t>(bytes.size(), INT32_MAX));
  }

  int ReadHeader(std::string_view& bytes) {
    isal_inflate_reset(&state_);
    isal_gzip_header header{};
    const uint32_t offered = Offer(bytes);
    const int result = isal_read_gzip_header(&state_, &header);
    if (result == ISAL_DECOMP_OK) {
      bytes.remove_prefix(offered - state_.avail_in);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      in_member_ = true;
    }
    return result;
  }

  absl::Status Inflate(std::string_view& bytes, Sink sink) {
    const uint32_t offered = Offer(bytes);
    do {
      state_.next_out = reinterpret_cast<uint8_t*>(piece_.data());
      state_.avail_out = kPieceBytes;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK)
        return absl::DataLossError("the gzip data is damaged");
      WEIR_RETURN_IF_ERROR(sink({piece_.data(), kPieceBytes - state_.avail_out}));
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    } while (in_member_ && (state_.avail_in > 0 || state_.avail_out == 0));
    bytes.remove_prefix(offered - state_.avail_in);
    return absl::OkStatus();
  }

  inflate_state state_{};
  std::string header_;
  bool in_member_ = false;
};

class Zstd final : public Filter {
 public:
  Zstd() {
    // What `zstd --long=31` writes.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);
  }

  absl::Status Add(std::string_view bytes, Sink sink) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty(); more;) {
      ZSTD_outBuffer out{piece_.data(), kPieceBytes, 0};
      wanted_ = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(wanted_) != 0) {
        return absl::DataLossError(
            Concat("the zstd data is damaged: ", ZSTD_getErrorName(wanted_)));
      }
      WEIR_RETURN_IF_ERROR(sink({piece_.data(), out.pos}));
      more = in.pos < in.size || (out.pos == out.size && wanted_ != 0);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    return wanted_ != 0 ? absl::DataLossError("the zstd data is cut short") : absl::OkStatus();
  }

 private:
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(),
                                                                      &ZSTD_freeDCtx};
  size_t wanted_ = 0;
};

class Recoder final : public Filter {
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
      char* out = piece_.data();
      size_t room = kPieceBytes;
      const int error = iconv(converter_, &in, &left, &out, &room) == SIZE_MAX ? errno : 0;
      WEIR_RETURN_IF_ERROR(sink({piece_.data(), kPieceBytes - room}));
      if (error == EINVAL) partial_.assign(in, std::exchange(left, 0));
      if (error != 0 && error != EINVAL && error != E2BIG) return Invalid();
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override { return partial_.empty() ? absl::OkStatus() : Invalid(); }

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
template <class Packing>
std::unique_ptr<Filter> Unpack(std::string_view /*encoding*/) {
  return std::make_unique<Packing>();
}

std::unique_ptr<Filter> Recode(std::string_view encoding) {
  const bool utf8 = encoding.empty() || absl::EqualsIgnoreCase(Absl(encoding), "UTF-8");
  return utf8 ? nullptr : std::make_unique<Recoder>(std::string(encoding));
}

// The bytes that an input may start with, and what they call for. A byte order mark names an
// encoding, and is dropped.
struct Mark {
  std::string_view bytes;
  std::unique_ptr<Filter> (*make)(std::string_view encoding);
  std::string_view encoding;
};

constexpr auto kPackingMarks = std::to_array<Mark>({
    {"\x1F\x8B", Unpack<Gzip>},
    {"\x28\xB5\x2F\xFD", Unpack<Zstd>},
    {"\x50\x2A\x4D\x18", Unpack<Zstd>},  // the skippable frame that pzstd starts with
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
    return last ? filter_->Finish() : absl::OkStatus();
  }

  bool passes_through() const { return marks_.empty() && filter_ == nullptr; }

 private:
  std::span<const Mark> marks_;
  const std::string encoding_;
  std::string start_;
  std::unique_ptr<Filter> filter_;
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

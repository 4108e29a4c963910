#include <algorithm>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/decode/envelope.h"
#include "engine/decode/framer.h"
#include "engine/decode/json_reader.h"
#include "engine/decode/json_scalars.h"
#include "engine/decode/scan.h"

namespace weir {
namespace {

// Turns arrays into the syntax kJsonElements in place: an opening bracket becomes the comma before
// the first element, and the rest of what surrounds the elements becomes spaces. So offsets and
// line numbers stay true, and many small arrays can share a block.
class JsonFramer final : public Framer {
 public:
  explicit JsonFramer(std::optional<FieldPath> records) {
    if (records) envelope_.emplace(*std::move(records));
  }

  Frame Next(std::span<char> text, bool last) override {
    text_ = text;
    if (oversize_) return SkipOversize(last);
    frame_ = {0, state_ == State::kDocuments ? documents_ : elements_};
    while (!frame_.breakage && frame_.size < text.size() && Step()) continue;
    if (frame_.breakage) return std::move(frame_);

    const std::string_view rest = Rest();
    if (frame_.size == 0 && rest.size() > kMaxEventBytes + kShownOfOversizeBytes) {
      oversize_.emplace();
      Frame skipped = SkipOversize(last);
      const size_t begin = std::min(rest.find_first_not_of(", \t\r\n"), rest.size());
      skipped.faults.push_back(OversizeFault(0, rest.substr(begin)));
      return skipped;
    }
    if (last && frame_.size == 0) End();
    return std::move(frame_);
  }

  bool separates_with_commas() const override { return true; }

  std::shared_ptr<const Format> SplittableFormat() const override {
    if (oversize_ || !after_value_) return nullptr;
    return state_ == State::kDocuments ? documents_ : elements_;
  }

 private:
  enum class State : uint8_t { kBetween, kEnvelope, kArrayStart, kArray, kDocuments };

  std::string_view Rest() const { return {text_.data() + frame_.size, text_.size() - frame_.size}; }

  bool Break(size_t offset, std::string message) {
    frame_.breakage = {offset, std::move(message)};
    return false;
  }

  void End() {
    if (state_ == State::kDocuments) {
      frame_.size = text_.size();  // the decoder judges what is left
    } else if (state_ != State::kBetween) {
      Break(text_.size(), state_ == State::kEnvelope ? "the input ends inside a document"
                                                     : "the input ends inside an array");
    }
  }

  // Settles some more of the text. Returns whether to go on.
  bool Step() {
    switch (state_) {
      case State::kBetween:
        return Between();
      case State::kEnvelope:
        return InEnvelope();
      case State::kArrayStart:
        return StartArray();
      default:
        return InValues();
    }
  }

  bool Between() {
    const char byte = text_[frame_.size];
    if (IsJsonSpace(byte)) {
      ++frame_.size;
    } else if (byte != '[' && byte != '{') {
      return Break(frame_.size, "expected an array or an object");
    } else if (envelope_) {
      envelope_->Reset();
      state_ = State::kEnvelope;
    } else if (byte == '[') {
      state_ = State::kArrayStart;
    } else {
      state_ = State::kDocuments;
      if (frame_.size > 0) return false;
      frame_.format = documents_;
    }
    return true;
  }

  bool StartArray() {
    const size_t first = Rest().find_first_not_of(" \t\r\n", 1);
    if (first == std::string_view::npos) return false;
    text_[frame_.size] = Rest()[first] == ']' ? ' ' : ',';
    state_ = State::kArray;
    return true;
  }

  bool InValues() {
    BracketScan scan;
    ScanBrackets(Rest(), /*first_only=*/false, scan);
    const size_t begin = frame_.size;
    frame_.size += scan.value_end;
    after_value_ = (after_value_ || scan.value_end > 0) && scan.outer_close == BracketScan::kNone;
    if (scan.outer_close == BracketScan::kNone) return false;
    const size_t close = begin + scan.outer_close;
    if (state_ != State::kArray || text_[close] != ']') {
      return Break(close, "this bracket closes nothing");
    }
    text_[close] = ' ';
    frame_.size = close + 1;
    state_ = envelope_ ? State::kEnvelope : State::kBetween;
    return true;
  }

  bool InEnvelope() {
    for (; frame_.size < text_.size(); ++frame_.size) {
      char& byte = text_[frame_.size];
      const Envelope::Step step = envelope_->Add(byte);
      if (step == Envelope::Step::kOpensRecords) {
        state_ = State::kArrayStart;
        return true;
      }
      if (step == Envelope::Step::kBroken) {
        return Break(frame_.size, "a string is never closed, or nesting is deeper than 1024");
      }
      if (envelope_->text().size() > kMaxEventBytes) {
        return Break(frame_.size, Concat("the document has more than 64 MiB outside an array at ",
                                         Quoted(envelope_->records().ToString())));
      }
      if (byte != '\n') byte = ' ';
      if (step == Envelope::Step::kEnds) return EndEnvelope(frame_.size++);
    }
    return false;
  }

  bool EndEnvelope(size_t at) {
    state_ = State::kBetween;
    const std::string_view document = envelope_->text();
    if (reader_.Read(document) != JsonFault::kNone) {
      return Break(at, Concat("in the document that ends here, ", reader_.message()));
    }
    if (!envelope_->had_records()) {
      frame_.faults.push_back({at, Reason::kSyntax,
                               Concat("--records: the document has no array at ",
                                      Quoted(envelope_->records().ToString())),
                               std::string(document), CountLineEnds(document)});
    }
    return true;
  }

  Frame SkipOversize(bool last) {
    ScanBrackets({text_.data(), text_.size()}, /*first_only=*/true, *oversize_);
    Frame skipped{text_.size()};
    if (oversize_->value_end > 0 || oversize_->outer_close != BracketScan::kNone) {
      skipped.size = oversize_->value_end > 0 ? oversize_->value_end : oversize_->outer_close;
      oversize_.reset();
      if (skipped.size == 0) return Next(text_, last);
    } else if (last) {
      skipped.breakage = {0, "the input ends inside an event"};
    }
    return skipped;
  }

  const std::shared_ptr<const Format> elements_ = PlainFormat(Syntax::kJsonElements);
  const std::shared_ptr<const Format> documents_ = PlainFormat(Syntax::kJsonDocuments);
  State state_ = State::kBetween;
  bool after_value_ = false;  // so the text from here on has not been overwritten
  std::optional<Envelope> envelope_;
  std::optional<BracketScan> oversize_;  // while such an event is being skipped
  JsonReader reader_;

  // The call under way.
  std::span<char> text_;
  Frame frame_;
};

}  // namespace

std::unique_ptr<Framer> NewJsonFramer(std::optional<FieldPath> records) {
  return std::make_unique<JsonFramer>(std::move(records));
}

}  // namespace weir

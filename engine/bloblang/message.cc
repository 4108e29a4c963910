#include "engine/bloblang/message.h"

#include "engine/bloblang/context.h"
#include "engine/bloblang/json.h"

namespace weir::bloblang {

bool Message::Serialize(Arena& arena) {
  TextBuilder json;
  std::string_view fault = "the document holds a NaN or an infinity, which JSON cannot carry";
  try {
    if (WriteJson(document_, {}, json.buffer())) fault = {};
  } catch (const LimitReached& limit) {
    fault = limit.message;
  }
  text_ = Datum::Bytes(CopyText(fault.empty() ? json.view() : "", arena));
  if (!fault.empty()) error = Datum::String(arena.Copy(fault));
  return fault.empty();
}

void Message::Parse(Arena& arena) {
  document_ = ParseJson(text_.text(), Numbers::kAsSpelled, arena);
}

Message Message::CopyTo(Arena& arena) const {
  Message copy = *this;
  if (text_.is(Type::kNothing)) {
    copy.SetDocument(DeepCopy(document_, arena));
  } else {
    copy.SetText(CopyText(text_.text(), arena));
  }
  copy.metadata = DeepCopy(metadata, arena);
  copy.error = DeepCopy(error, arena);
  return copy;
}

}  // namespace weir::bloblang

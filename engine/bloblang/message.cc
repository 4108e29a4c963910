#include "engine/bloblang/message.h"

#include "engine/bloblang/context.h"
#include "engine/bloblang/json.h"

namespace weir::bloblang {

void Message::Serialize(Arena& arena) {
  TextBuilder json;
  text_ = Datum::Bytes(CopyText(WriteJson(document_, {}, json.buffer()) ? json.view() : "", arena));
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

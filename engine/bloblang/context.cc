#include "engine/bloblang/context.h"

#include <utf8proc.h>

#include <cstring>
#include <string>

#include "aggregators/json_text.h"
#include "engine/bloblang/json.h"

namespace weir::bloblang {
namespace {

constexpr size_t kLargestKeptBufferBytes = size_t{1} << 20;

// Builders seldom nest deeper than this.
struct SpareBuffers {
  std::array<ByteBuffer, 4> buffers;
  size_t depth = 0;
};

SpareBuffers& Spares() {
  thread_local SpareBuffers spares;
  return spares;
}

std::string Listed(Types types) {
  std::string names;
  for (const Type type :
       {Type::kBool, Type::kInt, Type::kString, Type::kTimestamp, Type::kArray, Type::kObject}) {
    if ((TypesOf(type) & types) == 0) continue;
    names.append(names.empty() ? "" : " or ").append(TypeName(type));
  }
  return names;
}

}  // namespace

Datum Context::FailWith(std::initializer_list<std::string_view> pieces) {
  TextBuilder text;
  for (const std::string_view piece : pieces) text.Append(piece);
  return text.Finish(*this, Type::kError);
}

Datum Context::WrongType(Datum value, Types expected) {
  if (value.failed()) return value;
  if (safe() && value.is(Type::kNull)) return NullFailure(Type::kUnknown);
  std::string shown;
  if (value.is(Type::kString)) shown = " (" + Quoted(value.text()) + ")";
  if (value.in(kNumbers | kBools)) shown.append(" (").append(ToText(*this, value)).append(")");
  return Fail("expected ", Listed(expected), " value, got ", TypeName(value.type()), shown);
}

TextBuilder::TextBuilder() {
  SpareBuffers& spares = Spares();
  buffer_.swap(spares.buffers[spares.depth++ % spares.buffers.size()]);
  buffer_.Clear();
}

TextBuilder::~TextBuilder() {
  SpareBuffers& spares = Spares();
  ByteBuffer& spare = spares.buffers[--spares.depth % spares.buffers.size()];
  if (buffer_.capacity() <= kLargestKeptBufferBytes) buffer_.swap(spare);
}

void TextBuilder::AppendCodePoint(int32_t code_point) {
  char* const to = buffer_.Reserve(4);
  buffer_.SetEnd(to + utf8proc_encode_char(code_point < 0 ? 0xFFFD : code_point,
                                           reinterpret_cast<utf8proc_uint8_t*>(to)));
}

int32_t TakeCodePoint(std::string_view& text) {
  int32_t code_point = -1;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                       static_cast<utf8proc_ssize_t>(text.size()), &code_point);
  text.remove_prefix(size > 0 ? static_cast<size_t>(size) : 1);
  return size > 0 ? code_point : -1;
}

size_t FindLongerText(std::string_view text, std::string_view wanted) {
  constexpr size_t kShortBytes = 64;
  if (wanted.empty() || text.size() <= kShortBytes) return text.find(wanted);
  const void* const found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace weir::bloblang

#include "engine/decode/framer.h"

#include <utility>

namespace weir {
namespace {

class WholeFramer final : public Framer {
 public:
  explicit WholeFramer(std::shared_ptr<const Format> format) : format_(std::move(format)) {}

  Frame Next(std::span<char> text, bool /*last*/) override { return {text.size(), format_}; }

 private:
  const std::shared_ptr<const Format> format_;
};

}  // namespace

std::unique_ptr<Framer> NewWholeFramer(std::shared_ptr<const Format> format) {
  return std::make_unique<WholeFramer>(std::move(format));
}

std::shared_ptr<const Format> PlainFormat(Syntax syntax) {
  return std::make_shared<const Format>(Format{.syntax = syntax});
}

}  // namespace weir

#include <cstdio>
#include <cstdlib>

#include "tests/decode/decode_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using weir::Syntax;
  namespace checks = weir::testing;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string failure =
      checks::CompareWithGrammar(text) + checks::OnEveryVectorWidth([&] {
        uint64_t matched = 0;
        return checks::CompareJsonPaths(text, Syntax::kJsonLines, matched) +
               checks::CompareJsonPaths(text, Syntax::kJsonElements, matched) +
               checks::CompareJsonPaths(text, Syntax::kJsonDocuments, matched) +
               checks::CompareCsvPaths(text);
      });
  if (failure.empty()) return 0;
  std::fwrite(failure.data(), 1, failure.size(), stderr);
  std::abort();
}

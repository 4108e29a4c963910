#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/fuzz/targets.h"

// libFuzzer's entry points, for the target that $WEIR_FUZZ_TARGET names. See run.sh.

namespace {

weir::fuzz::Target chosen;

}  // namespace

// Writes the seeds into the corpus, which is the last argument. Without a target, lists them.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* const name = std::getenv("WEIR_FUZZ_TARGET");
  for (const weir::fuzz::Target& target : weir::fuzz::Targets()) {
    if (name == nullptr) std::cout << target.name << '\n';
    if (name != nullptr && target.name == name) chosen = target;
  }
  if (chosen.check == nullptr) std::exit(name == nullptr ? 0 : 2);
  for (size_t at = 0; at < chosen.seeds.size(); ++at) {
    std::ofstream(std::string((*argv)[*argc - 1]) + "/seed-" + std::to_string(at))
        << chosen.seeds[at];
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string failure = chosen.check({reinterpret_cast<const char*>(data), size});
  if (failure.empty()) return 0;
  std::cerr << failure << '\n';
  std::abort();
}

#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"

namespace weir::fuzz {
namespace {

TEST(FuzzTargets, PassOnTheirSeedsWholeAndCutShort) {
  for (const Target& target : Targets()) {
    EXPECT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string& seed : target.seeds) {
      for (const size_t size : {seed.size(), seed.size() * 3 / 4, seed.size() / 3}) {
        const std::string input = seed.substr(0, size);
        EXPECT_EQ(target.check(input), "") << target.name << ": " << input;
      }
    }
  }
}

}  // namespace
}  // namespace weir::fuzz

// Runs the real engine, checkpoints and restarts on a simulated disk and clock. WEIR_TEST_SEEDS
// multiplies the number of schedules, and WEIR_TEST_SEED chooses one, or a range such as 200-299.

#include "tests/restart/simulation.h"

#include <cstdlib>

#include "engine/common/text.h"

namespace weir::test {
namespace {

using DiskFault = SimulatedDisk::Fault;

template <class Visit>
void ForEachSchedule(int usual, Visit visit) {
  int seed = 1;
  int last = Seeds(usual);
  if (const char* chosen = std::getenv("WEIR_TEST_SEED")) {
    const std::string range = chosen;
    seed = std::stoi(range);
    last = std::stoi(range.substr(range.find('-') + 1));
  }
  for (; seed <= last && !testing::Test::HasFailure(); ++seed) visit(seed);
}

TEST(Simulated, RandomFaults) {
  int schedules = 0;
  int resumed = 0;
  ForEachSchedule(100, [&](int seed) {
    Simulation simulation(seed, /*lockstep=*/seed % 2 == 0);
    SCOPED_TRACE(Concat("WEIR_TEST_SEED=", seed, ": ", simulation.flags()));
    simulation.LiveThroughFaults();
    simulation.CheckOutcome();
    resumed += simulation.resumed_midway() ? 1 : 0;
    ++schedules;
  });
  RecordProperty("resumed_midway", resumed);
  // Or the faults would prove little.
  EXPECT_GE(resumed, schedules / 5);
}

TEST(Simulated, ACrashAtEveryWrite) {
  ForEachSchedule(2, [](int seed) {
    bool met_fault = true;
    for (int change = 1; met_fault && !HasFailure(); ++change) {
      for (const DiskFault fault : {DiskFault::kKill, DiskFault::kPowerCut}) {
        Simulation simulation(seed, /*lockstep=*/true);
        SCOPED_TRACE(
            Concat("WEIR_TEST_SEED=", seed, ", change ", change, ": ", simulation.flags()));
        const bool finished = simulation.Live(change, fault);
        met_fault = simulation.disk().met_fault();
        EXPECT_TRUE(finished || simulation.Live(0, DiskFault::kPowerCut));
        simulation.CheckOutcome();
      }
    }
  });
}

TEST(Simulated, ASeedReplays) {
  ForEachSchedule(20, [](int seed) {
    const auto trace = [seed] {
      Simulation simulation(seed, /*lockstep=*/true);
      simulation.LiveThroughFaults();
      return simulation.disk().trace();
    };
    EXPECT_EQ(trace(), trace()) << "WEIR_TEST_SEED=" << seed;
  });
}

}  // namespace
}  // namespace weir::test

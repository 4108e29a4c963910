#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

#include "weir/task_arena.h"

namespace weir {
namespace {

int AffinityCpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());
}

// In CPUs, for one cgroup of either version. Infinite if it has no quota.
double Quota(const std::string& group, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

}  // namespace

int AvailableCpus() {
  double cpus = AffinityCpus();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find("cpu,") == std::string::npos &&
        line.find("cpu:") == std::string::npos) {
      continue;
    }
    // A quota also binds the groups below it.
    for (std::string group = line.substr(std::min(line.find('/'), line.size()));;
         group.resize(group.rfind('/'))) {
      cpus = std::min(cpus, std::ceil(Quota(group, unified)));
      if (group.empty()) break;
    }
  }
  return std::max(1, static_cast<int>(cpus));
}

}  // namespace weir

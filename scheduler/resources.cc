#include "scheduler/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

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

// `limit` reads a cgroup's directory, of version 2 if `unified`, and gives 0 or less for none.
using CgroupLimit = double (*)(const std::string& directory, bool unified);

// The least limit of the process's cgroups and those above them, which bind it too.
double LeastOfCgroups(const std::string& controller, CgroupLimit limit) {
  double least = INFINITY;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(controller + ",") == std::string::npos &&
        line.find(controller + ":") == std::string::npos) {
      continue;
    }
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    for (std::string group = line.substr(std::min(line.find('/'), line.size()));;
         group.resize(group.rfind('/'))) {
      if (const double own = limit(root + group, unified); own > 0) least = std::min(least, own);
      if (group.empty()) break;
    }
  }
  return least;
}

double CpuQuota(const std::string& directory, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return period > 0 ? std::ceil(quota / period) : 0;
}

double MemoryQuota(const std::string& directory, bool unified) {
  double bytes = 0;
  std::ifstream(directory + (unified ? "/memory.max" : "/memory.limit_in_bytes")) >> bytes;
  return bytes;
}

}  // namespace

int AvailableCpus() {
  static const double quota = LeastOfCgroups("cpu", CpuQuota);
  return std::max(1, static_cast<int>(std::min<double>(AffinityCpus(), quota)));
}

uint64_t AvailableMemory() {
  const auto machine = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  static const double quota = LeastOfCgroups("memory", MemoryQuota);
  auto bytes = static_cast<uint64_t>(std::min(machine, quota));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<uint64_t>(bytes, limit.rlim_cur);
  }
  return bytes;
}

}  // namespace weir

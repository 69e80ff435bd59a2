#include <troupe/actors/process/machine.hpp>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <vector>

namespace troupe::detail {
namespace {

// The folders of this process's cgroup and its ancestors: in the unified hierarchy, and in the older one
// that has `controller`. A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH".
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream lines{root + "/proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(std::getline(std::getline(lines, id, ':'), controllers, ':'), path)) {
    if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    const std::string mount = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : controller);
    folders.push_back(mount + path);
    for (std::size_t slash = path.rfind('/'); slash != std::string::npos; slash = path.rfind('/')) {
      path.resize(slash);
      folders.push_back(mount + path);
    }
  }
  return folders;
}

// Zero if the file is missing or says "max".
std::int64_t read_number(const std::string& file) {
  std::int64_t number = 0;
  std::ifstream{file} >> number;
  return number;
}

}  // namespace

int usable_cores(const std::string& root) {
  cpu_set_t allowed;
  std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : ::sysconf(_SC_NPROCESSORS_ONLN);
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream{folder + "/cpu.max"} >> quota >> period)) {
      quota = read_number(folder + "/cpu.cfs_quota_us");
      period = read_number(folder + "/cpu.cfs_period_us");
    }
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

std::size_t usable_memory(const std::string& root) {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const std::string& folder : cgroup_folders(root, "memory"))
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"})
      if (const std::int64_t limit = read_number(folder + file); limit > 0) bytes = std::min(bytes, limit);
  return static_cast<std::size_t>(bytes);
}

}  // namespace troupe::detail

#define DOCTEST_CONFIG_IMPLEMENT
#include "harness.hpp"

#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

// AddressSanitizer replaces malloc, and then defines this.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace troupe::test {

Numbers visiting(const Context& ctx, int count, std::function<void(std::int64_t)> visit) {
  return ctx.range(0, count, 1, count).map(local([visit = std::move(visit)](std::int64_t number) {
    visit(number);
    return number;
  }));
}

Numbers endless(const Context& ctx, int partitions) { return ctx.range(0, INT64_MAX, 1, partitions); }

Numbers failing(const Context& ctx) {
  return visiting(ctx, 2, [](std::int64_t) { throw std::runtime_error{"out of ink"}; });
}

Numbers shuffled(const Numbers& numbers) { return numbers.repartition(2); }

Count count(const Numbers& numbers, JobOptions options) { return numbers.async(std::move(options)).count(); }

void wait_until(const std::function<bool()>& condition) { REQUIRE(eventually(condition)); }

std::int64_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

std::int64_t resident_bytes() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::ifstream{"/proc/self/statm"} >> mapped >> resident;
  return resident * getpagesize();
}

std::int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}
std::int64_t descriptor_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}
bool process_exists(int pid) { return std::filesystem::exists("/proc/" + std::to_string(pid)); }

}  // namespace troupe::test

int main(int argc, char** argv) {
  if (std::getenv("SKIP_SERVE_IF_WORKER") == nullptr) troupe::serve_if_worker(argc, argv);
  return doctest::Context{argc, argv}.run();
}

#define DOCTEST_CONFIG_IMPLEMENT
#include "harness.hpp"

#include <troupe/actors/settings.hpp>

namespace troupe::test {
namespace {

Config mode;
std::optional<Context> mode_context;
std::optional<Context> calm_context;

}  // namespace

Context& ctx() { return mode_context ? *mode_context : mode_context.emplace(mode); }

Context& calm() {
  return calm_context ? *calm_context : calm_context.emplace(Config{.threads = 1, .parallelism = 2});
}

bool under_chaos() { return mode.chaos.has_value(); }

}  // namespace troupe::test

int main(int argc, char** argv) {
  using namespace troupe::test;
  // The mode's flags are for ctx() alone, so only a worker lets serve_if_worker see them.
  std::vector<char*> arguments(argv, argv + argc + 1);
  int count = argc;
  mode = troupe::detail::read_settings(count, arguments.data(), {.parallelism = 2});
  if (!mode.join.empty()) troupe::serve_if_worker(argc, argv);
  troupe::serve_if_worker(count, arguments.data());

  const int status = doctest::Context{count, arguments.data()}.run();
  calm_context.reset();
  mode_context.reset();
  return status;
}

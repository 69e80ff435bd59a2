#include <unistd.h>

#include <troupe/dashboard/commands.hpp>
#include <troupe/dashboard/dashboard.hpp>
#include <troupe/dashboard/event_log.hpp>
#include <troupe/dashboard/observers.hpp>
#include <troupe/dashboard/progress_bar.hpp>

namespace troupe::detail {

Observers make_observers(const Config& config, std::function<Faults()> faults) {
  Observers observers;
  // First, so that a busy port leaves no empty run in the log.
  if (config.ui) {
    DashboardOptions options{.port = *config.ui};
    if (config.ui_controls)
      options.command = [faults = std::move(faults)](auto line) { run_fault_command(faults(), line); };
    auto dashboard = std::make_shared<Dashboard>(std::move(options));
    observers.ui_url = dashboard->url();
    observers.list.push_back(std::move(dashboard));
  }
  if (!config.event_log.empty()) observers.list.push_back(open_event_log(config));
  if (config.progress == true)
    observers.list.push_back(make_progress_bar(STDERR_FILENO, std::chrono::milliseconds{500}));
  if (config.ui && config.log) config.log(LogLevel::info, "the dashboard is at " + observers.ui_url);
  return observers;
}

}  // namespace troupe::detail

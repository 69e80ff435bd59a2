#include <troupe/operators/files/piping.hpp>

#include <troupe/operators/files/line_cursor.hpp>
#include <troupe/operators/files/subprocess.hpp>

namespace troupe::detail {

CursorPtr<std::string_view> open_pipe(const std::vector<std::string>& argv,
                                      std::function<bool(std::string&)> feed, Task& task) {
  auto output = start_filter(argv, {std::move(feed), [&task] { task.stop_if_cancelled(); }});
  return std::make_unique<LineCursor>(LineReader{std::move(output), "the output of " + argv[0]});
}

}  // namespace troupe::detail

#include <troupe/operators/core/dataset.hpp>

#include <fmt/core.h>

namespace troupe::detail {

void refuse_empty(Call call) {
  throw JobError{fmt::format("{} at {}:{}: the RDD is empty", call.name, call.site.file, call.site.line)};
}

}  // namespace troupe::detail

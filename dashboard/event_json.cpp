#include <troupe/dashboard/event_json.hpp>
#include <troupe/messages/error.hpp>

#include <array>
#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/nowide/utf/convert.hpp>

namespace troupe::detail {

// These names are format version 1. Fields and types may be added, but none renamed.
BOOST_DESCRIBE_ENUM(Cause, first_run, retry, worker_lost, output_lost, input_lost, speculation)
BOOST_DESCRIBE_ENUM(Outcome, succeeded, failed, input_lost, worker_lost, cancelled)
BOOST_DESCRIBE_STRUCT(TaskMetrics, (),
                      (rows, input_bytes, shuffle_read_bytes, shuffle_write_bytes, spill_bytes, fetch_wait_us,
                       run_us))
BOOST_DESCRIBE_STRUCT(Transfer, (), (from, bytes))

namespace event {
BOOST_DESCRIBE_STRUCT(WorkerJoined, (), (worker, host, pid, slots, budget_bytes))
BOOST_DESCRIBE_STRUCT(WorkerLost, (), (worker, reason))
BOOST_DESCRIBE_STRUCT(WorkerUsage, (), (worker, memory_bytes, disk_bytes))
BOOST_DESCRIBE_STRUCT(JobStarted, (), (job, name))
BOOST_DESCRIBE_STRUCT(JobEnded, (), (job, outcome, error))
BOOST_DESCRIBE_STRUCT(OperatorInfo, (), (id, name, label, file, line, storage))
BOOST_DESCRIBE_STRUCT(StagePlanned, (), (job, stage, parents, operators, partitions, tasks))
BOOST_DESCRIBE_STRUCT(TaskStarted, (), (job, task, stage, partition, attempt, worker, slot, cause))
BOOST_DESCRIBE_STRUCT(TaskEnded, (), (job, task, stage, partition, worker, outcome, error, metrics, fetched))
BOOST_DESCRIBE_STRUCT(BlockStored, (), (data, partition, worker, shuffle, bytes))
BOOST_DESCRIBE_STRUCT(BlockLost, (), (data, partition, worker, shuffle, reason))
BOOST_DESCRIBE_STRUCT(DataReleased, (), (data))
BOOST_DESCRIBE_STRUCT(AccumulatorChanged, (), (accumulator, name, value))
BOOST_DESCRIBE_STRUCT(FaultInjected, (), (fault, worker, detail))
}  // namespace event

namespace {

namespace json = boost::json;
using What = decltype(Event::what);

// In the order of the variant.
constexpr auto kTypes = std::to_array<std::string_view>(
    {"worker_joined", "worker_lost", "worker_usage", "job_started", "job_ended", "stage_planned",
     "task_started", "task_ended", "block_stored", "block_lost", "data_released", "accumulator_changed",
     "fault_injected"});
static_assert(kTypes.size() == std::variant_size_v<What>);

std::string valid_utf8(std::string_view text) {
  return boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size());
}

// Names and messages are any bytes, and Boost.JSON would write them as they are.
void repair_strings(json::value& value) {
  if (auto* text = value.if_string()) *text = valid_utf8(*text);
  if (auto* array = value.if_array())
    for (json::value& element : *array) repair_strings(element);
  if (auto* object = value.if_object())
    for (auto& member : *object) repair_strings(member.value());
}

// Unlike json::value_to, this passes over members that a later version has added.
template <class T>
void read(const json::value& value, T& into) {
  if constexpr (boost::describe::has_describe_members<T>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_members<T, boost::describe::mod_public>>(
        [&](auto member) {
          const json::value* found = value.as_object().if_contains(member.name);
          if (found == nullptr) throw Error{std::string{"it has no field "} + member.name};
          read(*found, into.*member.pointer);
        });
  } else if constexpr (boost::mp11::mp_similar<T, std::vector<int>>::value) {
    for (const json::value& element : value.as_array()) read(element, into.emplace_back());
  } else {
    into = json::value_to<T>(value);
  }
}

}  // namespace

std::string to_json(const Event& event) {
  json::monotonic_resource memory{2048};
  json::value fields =
      std::visit([&](const auto& what) { return json::value_from(what, &memory); }, event.what);
  repair_strings(fields);
  json::object line{{{"type", kTypes.at(event.what.index())}, {"time", event.time.count()}}, &memory};
  for (auto& field : fields.as_object()) line.emplace(field.key(), std::move(field.value()));
  return json::serialize(line);
}

std::optional<Event> event_from_json(std::string_view text) try {
  const json::value line = json::parse(text);
  const auto* type = std::ranges::find(kTypes, std::string_view{line.at("type").as_string()});
  if (type == kTypes.end()) return std::nullopt;
  Event event{.time = std::chrono::microseconds{line.at("time").to_number<std::int64_t>()}, .what = {}};
  boost::mp11::mp_with_index<kTypes.size()>(static_cast<std::size_t>(type - kTypes.begin()),
                                            [&](auto index) { read(line, event.what.emplace<index>()); });
  return event;
} catch (const boost::system::system_error& error) {
  throw Error{error.code().message()};
} catch (const std::logic_error& error) {
  throw Error{error.what()};
}

std::string json_string(std::string_view text) { return json::serialize(json::string{valid_utf8(text)}); }

std::string_view name_of(Cause cause) { return boost::describe::enum_to_string(cause, "unknown"); }
std::string_view name_of(Outcome outcome) { return boost::describe::enum_to_string(outcome, "unknown"); }

}  // namespace troupe::detail

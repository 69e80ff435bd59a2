#include <fmt/format.h>

#include <troupe/dashboard/commands.hpp>
#include <troupe/messages/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <sstream>

namespace troupe::detail {
namespace {

constexpr double kMostSlowdown = 1000;

using Words = const std::vector<std::string>&;

template <class Number = int>
Number number(const std::string& word) {
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size() || word.starts_with('-'))
    throw Error{fmt::format("expected a number from 0 up, but got \"{}\"", word)};
  return value;
}

void slow(const Faults& faults, Words words) {
  const auto factor = number<double>(words[2]);
  const bool in_range = factor >= 1 && factor <= kMostSlowdown;
  if (!in_range) throw Error{fmt::format("the factor must be 1 to {}, not {}", kMostSlowdown, words[2])};
  faults.slow_worker(number(words[1]), factor);
}

void chaos(const Faults& faults, Words words) {
  faults.chaos(words[1] == "off" ? std::nullopt : std::optional{number<std::uint64_t>(words[1])});
}

struct Command {
  std::string_view form;
  std::string_view meaning;
  void (*run)(const Faults&, Words);
};

constexpr auto kCommands = std::to_array<Command>({
    {"kill WORKER", "end its process", [](const Faults& f, Words w) { f.kill_worker(number(w[1])); }},
    {"freeze WORKER", "stop its process", [](const Faults& f, Words w) { f.freeze_worker(number(w[1])); }},
    {"thaw WORKER", "let it go on", [](const Faults& f, Words w) { f.thaw_worker(number(w[1])); }},
    {"slow WORKER FACTOR", "make its tasks take longer; 1 undoes it", slow},
    {"add", "start another worker", [](const Faults& f, Words) { f.add_worker(); }},
    {"drop WORKER", "drop its shuffle output",
     [](const Faults& f, Words w) { f.drop_shuffle_output(number(w[1])); }},
    {"evict RDD PARTITION", "drop a cached block",
     [](const Faults& f, Words w) { f.drop_cached(number<DataId>(w[1]), number(w[2])); }},
    {"corrupt WORKER", "flip a byte in one of its blocks",
     [](const Faults& f, Words w) { f.corrupt_block(number(w[1])); }},
    {"fail COUNT", "make the next tasks throw",
     [](const Faults& f, Words w) { f.fail_next_tasks(number(w[1])); }},
    {"pause", "launch no more tasks", [](const Faults& f, Words) { f.pause(); }},
    {"step", "launch one task while paused", [](const Faults& f, Words) { f.step(); }},
    {"resume", "launch tasks again", [](const Faults& f, Words) { f.resume(); }},
    {"chaos SEED|off", "inject faults at random", chaos},
});

std::string_view name(const Command& command) { return command.form.substr(0, command.form.find(' ')); }

}  // namespace

std::vector<std::string> command_words(std::string_view line) {
  std::istringstream stream{std::string{line}};
  return {std::istream_iterator<std::string>{stream}, {}};
}

void run_fault_command(const Faults& faults, std::string_view line) {
  const auto words = command_words(line);
  const std::string first = words.empty() ? "" : words.front();
  const auto* command = std::ranges::find(kCommands, first, name);
  if (command == kCommands.end()) {
    std::array<std::string_view, kCommands.size()> names;
    std::ranges::transform(kCommands, names.begin(), name);
    throw Error{fmt::format("there is no command \"{}\"; the faults are {}", first, fmt::join(names, ", "))};
  }
  if (words.size() != command_words(command->form).size())
    throw Error{fmt::format("the form of that command is: {}", command->form)};
  command->run(faults, words);
}

std::string fault_command_help() {
  std::string help;
  for (const Command& command : kCommands) help += fmt::format("  {:22}{}\n", command.form, command.meaning);
  return help;
}

}  // namespace troupe::detail

// The flags and variables: one row of the table in describe() for each field of Config.
#include <troupe/actors/settings.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>

namespace troupe::detail {
namespace {

constexpr std::string_view kFlagPrefix = "--troupe.";

struct Unit {
  std::string_view name;
  double factor;
};

// A number that need not be whole, followed by one of the units.
std::optional<std::uint64_t> read_quantity(std::string_view text, std::initializer_list<Unit> units) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string_view suffix{end, text.end()};
  const auto* unit =
      std::ranges::find_if(units, [&](const Unit& u) { return boost::iequals(u.name, suffix); });
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  const double value = std::round(number * unit->factor);
  if (!(number >= 0 && value < 0x1p63) || (number > 0 && value == 0)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

// Each reader returns the value, or throws an Error that says what it expects.
template <class T>
T expect(std::optional<T> value, const char* expected) {
  if (!value) throw Error{expected};
  return *value;
}

template <class T>
T read_integer(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::result_out_of_range) throw Error{"a smaller number"};
  if (error != std::errc{} || end != text.end()) throw Error{"a whole number"};
  return value;
}

std::size_t read_size(std::string_view text) {
  if (boost::iends_with(text, "b")) text.remove_suffix(1);
  if (boost::iends_with(text, "i")) text.remove_suffix(1);
  return expect(read_quantity(text, {{"", 1}, {"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {"T", 0x1p40}}),
                "a size such as 256M or 1.5G");
}

std::chrono::milliseconds read_duration(std::string_view text) {
  const auto count = read_quantity(text, {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}});
  return std::chrono::milliseconds{expect(count, "a duration such as 2s or 500ms")};
}

bool read_switch(std::string_view text) {
  if (text == "true" || text == "1" || text == "on") return true;
  if (text == "false" || text == "0" || text == "off") return false;
  throw Error{"true or false"};
}

std::string read_text(std::string_view text) { return std::string{text}; }

struct Setting {
  template <class Field, class Value>
  Setting(const char* flag, const char* value_name, Field& field, Value (*read)(std::string_view),
          const char* help)
      : name{flag},
        shape{value_name},
        meaning{help},
        set{[&field, read](std::string_view text) { field = read(text); }} {}

  std::string variable() const {
    std::string text = "TROUPE_" + boost::to_upper_copy(name, std::locale::classic());
    std::ranges::replace(text, '-', '_');
    return text;
  }

  std::string name;
  std::string shape;  // Empty for a switch, whose flag needs no value.
  std::string meaning;
  std::function<void(std::string_view)> set;
};

std::vector<Setting> describe(Config& c) {
  return {
      {"threads", "N", c.threads, read_integer<int>, "task slots per process (the usable cores)"},
      {"parallelism", "N", c.parallelism, read_integer<int>, "the default partition count (all threads)"},
      {"workers", "N", c.workers, read_integer<int>, "worker processes to start on this machine (0)"},
      {"listen", "HOST:PORT", c.listen, read_text, "where workers on other machines join"},
      {"min-workers", "N", c.min_workers, read_integer<int>, "with listen, the workers to wait for (1)"},
      {"join", "HOST:PORT", c.join, read_text, "serve the driver at this address as a worker"},
      {"advertise", "HOST[:PORT]", c.advertise, read_text, "where other workers reach this one"},
      {"credentials", "DIR", c.credentials, read_text, "a folder made by `troupe keygen`, or none"},
      {"worker-timeout", "TIME", c.worker_timeout, read_duration,
       "silence after which a worker is lost (10s)"},
      {"join-timeout", "TIME", c.join_timeout, read_duration,
       "how long driver and workers wait to meet (60s)"},
      {"memory", "SIZE", c.memory, read_size, "the budget of each process (a share of RAM)"},
      {"max-result", "SIZE", c.max_result, read_size,
       "the most that an action brings back (a quarter of RAM)"},
      {"spill-dir", "DIR", c.spill_dir, read_text, "where blocks go that leave memory ($TMPDIR)"},
      {"force-spill", "", c.force_spill, read_switch, "send every run and cached block to disk"},
      {"ui", "PORT", c.ui, read_integer<int>, "the dashboard's loopback port; 0 picks one"},
      {"ui-controls", "", c.ui_controls, read_switch, "let the dashboard inject faults"},
      {"event-log", "FILE", c.event_log, read_text, "write events to this JSON Lines file"},
      {"progress", "", c.progress, read_switch, "show a progress line (on a terminal)"},
      {"chaos", "SEED", c.chaos, read_integer<std::uint64_t>, "inject recoverable faults at random"},
  };
}

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

void assign(const Setting& setting, std::string_view source, std::string_view text) {
  try {
    setting.set(text);
  } catch (const Error& expected) {
    throw ConfigError{one_line(fmt::format("{}: expected {}, not '{}'", source, expected.what(), text))};
  }
}

// Arguments after "--" are the program's own, whatever they look like.
std::vector<std::string> take_flags(int& argc, char** argv) {
  std::vector<std::string> flags;
  if (argc < 1) return flags;
  int kept = 1;
  bool ended = false;
  for (char* argument : std::span{argv + 1, argv + argc}) {
    const std::string_view text = argument;
    ended = ended || text == "--";
    if (!ended && text.starts_with(kFlagPrefix)) {
      flags.emplace_back(text);
    } else {
      argv[kept++] = argument;
    }
  }
  if (kept < argc) argv[kept] = nullptr;
  argc = kept;
  return flags;
}

// CLI11 would put a space before a value, where these flags take only "=".
class Help : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override { return option->get_option_text(); }
};

void apply_flags(const std::vector<std::string>& flags, const std::vector<Setting>& settings) {
  CLI::App parser{"Troupe's settings. Give each as --troupe.spill-dir=DIR, or as TROUPE_SPILL_DIR=DIR."};
  parser.set_help_flag("--troupe.help", "list these settings");
  parser.formatter(std::make_shared<Help>());
  parser.get_formatter()->column_width(36);
  for (const Setting& setting : settings) {
    const std::string flag = std::string{kFlagPrefix} + setting.name;
    const auto take = [&setting, flag](const std::string& text) { assign(setting, flag, text); };
    CLI::Option* option = parser.add_option_function<std::string>(flag, take, setting.meaning);
    if (setting.shape.empty()) {
      option->expected(0, 1)->default_str("true");
    } else {
      option->option_text("=" + setting.shape);
    }
  }
  // One at a time, so that a flag with no value cannot take the next flag for it.
  for (const std::string& flag : flags) {
    try {
      parser.parse(std::vector{flag});
    } catch (const CLI::CallForHelp&) {
      fmt::print("{}", parser.help());
      std::exit(EXIT_SUCCESS);
    } catch (const CLI::ExtrasError&) {
      throw ConfigError{one_line(fmt::format("unknown flag {}; --troupe.help lists the settings", flag))};
    } catch (const CLI::ParseError&) {
      throw ConfigError{one_line(fmt::format("{} needs a value, as in {}NAME=VALUE", flag, kFlagPrefix))};
    }
  }
}

void apply_variables(const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    const std::string variable = setting.variable();
    const char* text = std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0') assign(setting, variable, text);
  }
}

// Driver and workers are one program, often in one environment. So a layer of settings that gives the
// process one of those roles overrides the other role in the layers beneath.
void apply_layer(Config& config, const std::function<void()>& apply) {
  const std::string join = std::exchange(config.join, {});
  const std::string listen = std::exchange(config.listen, {});
  const int workers = config.workers;
  apply();
  if (config.join.empty() && config.listen.empty()) {
    config.join = join;
    config.listen = listen;
  } else if (!config.join.empty() && config.workers == workers) {
    config.workers = 0;
  }
}

}  // namespace

Config read_settings(int& argc, char** argv, Config base) {
  const std::vector<Setting> settings = describe(base);
  apply_layer(base, [&] { apply_variables(settings); });
  if (const std::vector<std::string> flags = take_flags(argc, argv); !flags.empty())
    apply_layer(base, [&] { apply_flags(flags, settings); });
  return base;
}

}  // namespace troupe::detail

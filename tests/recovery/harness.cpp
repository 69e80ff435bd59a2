#define DOCTEST_CONFIG_IMPLEMENT
#include "harness.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iterator>

namespace troupe::test {

const char* edition();

namespace {

namespace fs = std::filesystem;

constexpr const char* kSceneVariable = "RECOVERY_SCENE";

std::string notes_path(const std::string& topic) {
  return std::string{std::getenv(kSceneVariable)} + "/" + topic + ".notes";
}

// One write, so that the lines of several threads and processes do not mix.
void append_line(const std::string& path, const std::string& line) {
  std::ofstream{path, std::ios::app} << line + '\n';
}

}  // namespace

void note(const std::string& topic) { append_line(notes_path(topic), std::to_string(::getpid())); }

std::vector<int> notes(const std::string& topic) {
  std::ifstream file{notes_path(topic)};
  return {std::istream_iterator<int>{file}, {}};
}

void await_note(const std::string& topic) {
  if (!eventually([&] { return !notes(topic).empty(); })) throw Fatal{"nobody noted " + topic};
}

Number Computed::operator()(Number x) const {
  note("computed");
  return x;
}

Number held_at_zero(Number x) {
  if (x != 0 || !fs::create_directory(notes_path("first at zero"))) return x;
  note("held");
  await_note("go");
  return x;
}

Numbers first_numbers(Number count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Numbers sorted(Numbers numbers) {
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

bool contains(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

std::size_t process_figure(int pid, const std::string& file, const std::string& label) {
  std::ifstream words{"/proc/" + std::to_string(pid) + "/" + file};
  for (std::string word; words >> word && word != label;) continue;
  std::size_t figure = 0;
  REQUIRE(bool{words >> figure});
  return figure;
}

std::set<int> worker_pids(const Context& ctx) {
  std::set<int> pids;
  for (const WorkerInfo& worker : ctx.workers()) pids.insert(worker.pid);
  return pids;
}

int worker_with_pid(const Context& ctx, int pid) {
  for (const WorkerInfo& worker : ctx.workers())
    if (worker.pid == pid) return worker.id;
  throw Error{"no worker has that pid"};
}

void await_free_slots(const Context& ctx) {
  const auto meet = [all = notes("free").size() + ctx.default_parallelism()](Number) {
    note("free");
    if (!eventually([all] { return notes("free").size() >= all; })) throw Fatal{"a slot stays taken"};
  };
  ctx.range(0, ctx.default_parallelism()).for_each(meet);
}

std::int64_t repeated_tasks(const JobReport& report) {
  std::int64_t tasks = 0;
  for (const StageReport& stage : report.stages) tasks += stage.repeated_tasks;
  return tasks;
}

Child::Child(Strings command) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (folder_ / "output").c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const int error = ::posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  REQUIRE_MESSAGE(error == 0, "cannot start ", command[0]);
}

Child::~Child() {
  signal(SIGKILL);
  if (!status_) ::waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) const {
  if (status_) return;
  ::kill(pid_, number);
  if (siginfo_t info{}; number == SIGSTOP) ::waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
}

int Child::wait() {
  int status = 0;
  REQUIRE(eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; }));
  return status_.emplace(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void run(Strings command) {
  Child child{std::move(command)};
  const int status = child.wait();
  REQUIRE_MESSAGE(status == 0, child.output());
}

std::string program(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").replace_filename(name.empty() ? edition() : name);
}

Scene::Scene() { ::setenv(kSceneVariable, folder.path().c_str(), 1); }

Scene::~Scene() { ::unsetenv(kSceneVariable); }

Config Scene::settings(Config config) const {
  config.threads = std::max(config.threads, 1);
  if (config.spill_dir.empty()) config.spill_dir = folder / "spill";
  config.log = [path = folder / "log"](LogLevel, std::string_view text) {
    append_line(path, std::string{text});
  };
  return config;
}

std::vector<fs::path> Scene::spill_files() const {
  std::vector<fs::path> files;
  std::error_code removed_meanwhile;
  for (fs::recursive_directory_iterator entry{folder / "spill", removed_meanwhile}, end; entry != end;
       entry.increment(removed_meanwhile)) {
    if (entry->path().filename().native().starts_with("spill-")) files.push_back(entry->path());
  }
  return files;
}

std::string Scene::keygen(const std::string& name) const {
  run({program("troupe"), "keygen", folder / name});
  return folder / name;
}

Strings Scene::join_command(const std::string& address, const std::string& keys) const {
  return {program(), "--troupe.join=" + address, "--troupe.credentials=" + folder / keys,
          "--troupe.threads=1", "--troupe.spill-dir=" + folder / "spill"};
}

}  // namespace troupe::test

int main(int argc, char** argv) {
  const rlimit no_core_file{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
  troupe::serve_if_worker(argc, argv);
  return doctest::Context{argc, argv}.run();
}

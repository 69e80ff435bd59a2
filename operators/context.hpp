// A Context runs jobs. It owns its threads, its actor system, its worker processes and its temporary files.
// It is thread-safe, and several may live in one process. Handles that outlive it throw when they are used.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/faults.hpp>
#include <troupe/operators/files/file_sources.hpp>
#include <troupe/operators/scope.hpp>
#include <troupe/operators/sources.hpp>

namespace troupe {

struct WorkerInfo {
  int id = 0;
  std::string host;
  int pid = 0;
};

// The first line of a program that makes its Context{Config} later. In a worker it serves and never returns.
// Otherwise it takes the --troupe.* flags out of argv, and they apply to the contexts that follow.
void serve_if_worker(int& argc, char** argv);

class Context : public detail::SharedVariableMaker<Context> {
 public:
  Context() : Context{Config{}} {}
  explicit Context(Config config);
  // Reads and removes the --troupe.* flags. A worker serves here and never returns. An Error that nothing
  // catches then ends the program with one line and status 1.
  Context(int& argc, char** argv, Config config = {});
  explicit Context(std::shared_ptr<detail::Engine> engine) : engine_{std::move(engine)} {}
  Context(Context&&) noexcept = default;
  Context& operator=(Context&&) = delete;
  // Cancels the running jobs, and returns within seconds whatever they are doing.
  ~Context();

  // The values of any range, cut into even stretches.
  template <std::ranges::input_range Range>
  auto parallelize(Range&& values, Partitions partitions = {}, Site site = {}) const {
    return detail::parallelize(engine_, values, partitions, site);
  }
  template <class T>
  auto parallelize(std::initializer_list<T> values, Partitions partitions = {}, Site site = {}) const {
    return detail::parallelize(engine_, values, partitions, site);
  }

  // begin, begin + step and so on, up to but not including end.
  Rdd<std::int64_t> range(std::int64_t begin, std::int64_t end, std::int64_t step = 1,
                          Partitions partitions = {}, Site site = {}) const {
    return detail::range(engine_, begin, end, step, partitions, site);
  }

  // An RDD with no partitions.
  template <class T>
  Rdd<T> empty(Site site = {}) const {
    return detail::make_rdd(engine_, {"empty", site}, {}, detail::fixed_partitions(0),
                            [](detail::Opening) { return detail::CursorPtr<T>{}; });
  }

  // The lines of a file, a folder's files, a glob's matches or a comma-separated list of those. Files that
  // end in .gz, .zst or .bz2 are decompressed. Like the sources below, it touches no file until its
  // partitions are needed.
  Rdd<std::string_view> text_file(const std::string& path, Partitions min_partitions = {},
                                  Site site = {}) const {
    return detail::text_file(engine_, path, min_partitions, site);
  }
  // (absolute path, text) for each file.
  Rdd<std::pair<std::string, std::string>> whole_text_files(const std::string& path,
                                                            Partitions min_partitions = {},
                                                            Site site = {}) const {
    return detail::whole_text_files(engine_, path, min_partitions, site);
  }
  // (absolute path, bytes as stored) for each file.
  Rdd<std::pair<std::string, std::vector<std::uint8_t>>> binary_files(const std::string& path,
                                                                      Partitions min_partitions = {},
                                                                      Site site = {}) const {
    return detail::binary_files(engine_, path, min_partitions, site);
  }

  // One JSON value a line. A struct's members are found by name. A bad line fails the job.
  template <std::move_constructible T = Json>
  Rdd<T> json_file(const std::string& path, Partitions min_partitions = {}, Site site = {}) const {
    return detail::json_file<T>(engine_, path, [] { return false; }, min_partitions, site);
  }
  template <std::move_constructible T = Json, class Counter>
  Rdd<T> json_file(const std::string& path, SkipBadLines<Counter> bad_lines, Partitions min_partitions = {},
                   Site site = {}) const {
    const auto count_and_skip = [counter = bad_lines.counter] {
      counter.add(1);
      return true;
    };
    return detail::json_file<T>(engine_, path, count_and_skip, min_partitions, site);
  }

  // What save_as_object_file() wrote, in the same partitions.
  template <std::move_constructible T>
  Rdd<T> object_file(const std::string& path, Site site = {}) const {
    return detail::object_file<T>(engine_, path, {"object_file", site});
  }
  // What checkpoint() wrote to the folder that Rdd::checkpoint_file() names, perhaps in an earlier program.
  template <std::move_constructible T>
  Rdd<T> checkpoint_file(const std::string& path, Site site = {}) const {
    return detail::object_file<T>(engine_, path, {"checkpoint_file", site});
  }

  // The partitions of all the RDDs in turn, as union_with gives for two.
  template <class T>
  Rdd<T> union_all(const std::vector<Rdd<T>>& rdds, Site site = {}) const {
    std::vector<detail::LineagePtr> inputs;
    for (const Rdd<T>& rdd : rdds) inputs.push_back(rdd.node());
    return detail::unite<T>(engine_, {"union_all", site}, std::move(inputs));
  }
  template <class T>
  Rdd<T> union_all(std::initializer_list<Rdd<T>> rdds, Site site = {}) const {
    return union_all(std::vector<Rdd<T>>{rdds}, site);
  }

  // Has broadcast() and accumulator() as the context has, and destroys what they made when it ends.
  Scope scope() const { return Scope{engine_}; }

  // Where checkpoint() writes. Every node must see the same folder.
  void set_checkpoint_dir(const std::string& path) const;
  int default_parallelism() const;
  void cancel_all() const;
  std::vector<WorkerInfo> workers() const;
  Faults faults() const { return Faults{engine_}; }

  std::string listen_address() const;  // With the real port. Empty without `listen`.
  std::string ui_url() const;          // With its token. Empty without `ui`.
  void observe(std::shared_ptr<detail::Observer> observer) const;
  const std::shared_ptr<detail::Engine>& engine() const { return engine_; }

 private:
  friend SharedVariableMaker;
  static void adopt(detail::DataId /*id*/) {}  // The engine destroys whatever is left when it closes.

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace troupe

// The driver's side of a Context: its actors, and what its handles share. Thread-safe.
// Handles keep the object alive, but after close() it holds no thread, file or block.
#pragma once

#include <troupe/actors/jobs/job_state.hpp>
#include <troupe/actors/membership.hpp>
#include <troupe/actors/monitor.hpp>
#include <troupe/actors/worker/executor.hpp>

#include <set>

namespace troupe::detail {

// Unique within the process, so that a plain id also tells which context it belongs to.
DataId new_data_id();

class Engine {
 public:
  // Starts the driver's actors. `shut_down` ends the runtime and whatever it stands on.
  Engine(std::shared_ptr<Node> node, std::shared_ptr<Supervisor> supervisor, ProcessHooks hooks,
         std::function<void()> shut_down);

  // Cancels the jobs, dismisses the workers and shuts down. Only the first call does anything.
  void close();
  bool is_open() const { return open_; }
  void check_open() const;

  Node& node() const { return *node_; }
  const std::shared_ptr<Node>& shared_node() const { return node_; }
  Membership& members() const { return *members_; }
  EventStream& events() const { return *events_; }
  std::mutex& lineage_mutex() const { return lineage_mutex_; }

  // Set once, before the context is shared.
  int parallelism() const { return parallelism_; }
  void set_parallelism(int parallelism) { parallelism_ = parallelism; }
  std::string listen_address;
  std::string ui_url;

  std::string checkpoint_folder() const;
  void set_checkpoint_folder(std::string folder);

  void store_original(DataId id, KeptPartition records) const;
  // Frees the blocks of `id` in every process, some time after the call.
  void release(DataId id, bool keep_original = false) const;

  JobId begin_job(std::shared_ptr<JobState> job);
  void end_job(JobId id);
  void cancel_all();

 private:
  const std::shared_ptr<Node> node_;
  const std::shared_ptr<EventStream> events_;
  const std::shared_ptr<Membership> members_;
  std::function<void()> shut_down_;
  std::atomic<bool> open_ = true;
  int parallelism_;
  mutable std::mutex lineage_mutex_;

  mutable std::mutex mutex_;
  std::string checkpoint_folder_;
  std::map<JobId, std::shared_ptr<JobState>> jobs_;
  JobId last_job_ = 0;
};

}  // namespace troupe::detail

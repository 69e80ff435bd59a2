#include <troupe/actors/engine.hpp>

#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/scheduler/scheduler_actor.hpp>
#include <troupe/actors/shared_variables.hpp>
#include <troupe/messages/error.hpp>

namespace troupe::detail {

DataId new_data_id() {
  static std::atomic<DataId> last = 0;
  return ++last;
}

Engine::Engine(std::shared_ptr<Node> node, std::shared_ptr<Supervisor> supervisor, ProcessHooks hooks,
               std::function<void()> shut_down)
    : node_{std::move(node)},
      events_{EventStream::start(node_)},
      members_{Membership::start(node_, std::move(supervisor))},
      shut_down_{std::move(shut_down)},
      parallelism_{node_->config.parallelism > 0 ? node_->config.parallelism : node_->config.threads} {
  start_scheduler(node_, members_, events_);
  start_worker_actors(node_, std::move(hooks));
}

void Engine::close() {
  constexpr std::chrono::seconds kLongestWait{2};
  if (!open_.exchange(false)) return;
  std::map<JobId, std::shared_ptr<JobState>> jobs;
  {
    const std::lock_guard lock{mutex_};
    jobs = jobs_;
  }
  for (const auto& job : jobs) job.second->cancel();
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  for (const auto& job : jobs) job.second->wait_for(deadline - std::chrono::steady_clock::now());

  for (const auto& worker : members_->close())
    tell(*node_, executor_on(worker.first), [](Outgoing out) { out.setDismiss(); });
  forget_shared_variables(*this);
  std::exchange(shut_down_, nullptr)();
  for (const auto& job : jobs)
    job.second->finish(nullptr, std::make_exception_ptr(Cancelled{"the context has ended"}));
  events_->close();
  node_->blocks.close();
  node_->storage->pool->trim();
}

void Engine::check_open() const {
  if (!open_) throw Error{"this handle was used after its Context had ended"};
}

std::string Engine::checkpoint_folder() const {
  const std::lock_guard lock{mutex_};
  return checkpoint_folder_;
}

void Engine::set_checkpoint_folder(std::string folder) {
  const std::lock_guard lock{mutex_};
  checkpoint_folder_ = std::move(folder);
}

void Engine::store_original(DataId id, KeptPartition records) const {
  node_->blocks.put({id, kOriginal},
                    std::make_shared<StoredBlock>(node_->storage, BlockKind::original, std::move(records)));
}

void Engine::release(DataId id, bool keep_original) const {
  tell(*node_, kScheduler, [&](Outgoing out) {
    out.initRelease().initData(1).set(0, id);
    out.getRelease().setKeepOriginals(keep_original);
  });
}

JobId Engine::begin_job(std::shared_ptr<JobState> job) {
  const std::lock_guard lock{mutex_};
  check_open();
  const JobId id = ++last_job_;
  job->set_canceller([node = node_, id] {
    tell(*node, node->address(Role::job, id), [](Outgoing out) { out.setCancelJob("was cancelled"); });
  });
  jobs_.emplace(id, std::move(job));
  return id;
}

void Engine::end_job(JobId id) {
  const std::lock_guard lock{mutex_};
  jobs_.erase(id);
}

void Engine::cancel_all() {
  const std::lock_guard lock{mutex_};
  for (const auto& job : jobs_) job.second->cancel();
}

}  // namespace troupe::detail

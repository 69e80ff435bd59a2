// Brings a job's outcome to an actor of the host's own CAF system. Link Troupe::caf.
//
//   troupe::fulfil(this, make_response_promise(), lines.async({.timeout = 2s}).count());
//
// An actor calls these functions on itself. They return at once, and need no setting, module or registered
// type. A running job keeps its actor alive, as a pending request does, and is cancelled if the actor or its
// system ends. If the Context ends first, the outcome is that the job was cancelled.
#pragma once

#include <troupe/messages/error.hpp>
#include <troupe/operators/job.hpp>

#include <caf/actor_system.hpp>
#include <caf/response_promise.hpp>
#include <caf/scheduled_actor.hpp>

#include <unordered_set>

// A Job is a valid message within one process.
template <class R>
struct caf::allowed_unsafe_message_type<troupe::Job<R>> : std::true_type {};

namespace troupe {
namespace detail {

class Delivery;

// The deliveries to give up when one actor ends. CAF keeps attachments in a list, so an actor gets only one
// for all its jobs.
class Dependents {
 public:
  using Set = std::unordered_set<std::shared_ptr<Delivery>>;

  static std::shared_ptr<Dependents> of(caf::abstract_actor& actor) {
    std::shared_ptr<Dependents> found;
    actor.detach(Lookup{&found});  // Matches nothing: it is CAF's only way to walk the attachments.
    if (!found) actor.attach(std::make_unique<Attachment>(found = std::make_shared<Dependents>()));
    return found;
  }

  // False if the actor has ended.
  bool add(std::shared_ptr<Delivery> delivery) {
    const std::lock_guard lock{mutex_};
    return !ended_ && waiting_.insert(std::move(delivery)).second;
  }
  void remove(const std::shared_ptr<Delivery>& delivery) {
    const std::lock_guard lock{mutex_};
    waiting_.erase(delivery);
  }

 private:
  struct Lookup {
    static constexpr std::size_t token_type = 0x7472'6f75;  // CAF's own are below 10.
    std::shared_ptr<Dependents>* found;
  };

  class Attachment final : public caf::attachable {
   public:
    explicit Attachment(std::shared_ptr<Dependents> dependents) : dependents_{std::move(dependents)} {}
    void actor_exited(const caf::error& /*reason*/, caf::execution_unit* /*host*/) override;
    bool matches(const token& what) override {
      if (what.subtype == Lookup::token_type) *static_cast<const Lookup*>(what.ptr)->found = dependents_;
      return false;
    }

   private:
    std::shared_ptr<Dependents> dependents_;
  };

  Set end() {
    const std::lock_guard lock{mutex_};
    ended_ = true;
    return std::exchange(waiting_, {});
  }

  std::mutex mutex_;
  bool ended_ = false;
  Set waiting_;
};

// One message that waits for a job to end. The system cannot finish ending while the mutex is held, and
// nothing of CAF's is kept after the first send() or give_up().
class Delivery : public std::enable_shared_from_this<Delivery> {
 public:
  template <class R>
  static void start(caf::local_actor& self, const Job<R>& job, caf::message_id id, caf::message content) {
    const auto delivery = std::make_shared<Delivery>(self, id, std::move(content), [job] { job.cancel(); });
    if (!delivery->enlist()) return delivery->give_up();
    job.on_done([delivery](const Job<R>& /*job*/) { delivery->send(); });
  }

  // A system that does not await its actors still ends its configuration server.
  Delivery(caf::local_actor& self, caf::message_id id, caf::message content, std::function<void()> cancel)
      : of_actor_{Dependents::of(self)},
        of_system_{Dependents::of(*self.system().config_serv()->get())},
        cancel_{std::move(cancel)},
        receiver_{self.ctrl()},
        mail_{caf::make_mailbox_element(nullptr, id, {}, std::move(content))} {}

  void give_up() {
    cancel_();
    settle([] {});
  }

 private:
  bool enlist() {
    const std::lock_guard lock{mutex_};
    return of_actor_->add(shared_from_this()) && of_system_->add(shared_from_this());
  }

  void send() {
    settle([this] { receiver_->enqueue(std::move(mail_), nullptr); });
  }

  template <class F>
  void settle(F last_use) {
    const std::lock_guard lock{mutex_};
    if (!receiver_) return;
    of_actor_->remove(shared_from_this());  // First, since dropping its last handle ends the actor here.
    last_use();
    mail_.reset();
    receiver_.reset();
    of_system_->remove(shared_from_this());
  }

  const std::shared_ptr<Dependents> of_actor_;
  const std::shared_ptr<Dependents> of_system_;
  const std::function<void()> cancel_;
  std::mutex mutex_;
  caf::strong_actor_ptr receiver_;
  caf::mailbox_element_ptr mail_;
};

inline void Dependents::Attachment::actor_exited(const caf::error& /*reason*/,
                                                 caf::execution_unit* /*host*/) {
  for (const auto& delivery : dependents_->end()) delivery->give_up();
}

// CAF leaves a requester waiting for ever when a promise is dropped.
template <class Promise>
struct KeptPromise {
  explicit KeptPromise(Promise given) : promise{std::move(given)} {}
  KeptPromise(const KeptPromise&) = delete;
  KeptPromise& operator=(const KeptPromise&) = delete;
  ~KeptPromise() {
    if (promise.pending()) promise.deliver(caf::make_error(caf::sec::request_receiver_down));
  }
  Promise promise;
};

template <class F, class R>
concept ResultHandler = (std::is_void_v<R> && std::invocable<F&>) || std::invocable<F&, R>;

}  // namespace detail

// The text of an error from then() or fulfil(), also in a remote client. Any other error is named by CAF.
inline std::string error_text(const caf::actor_system& system, const caf::error& error) {
  const bool has_text = error && error.context().match_elements<std::string>();
  return has_text ? error.context().get_as<std::string>(0) : system.render(error);
}

// Sends `self` the message (tags..., job) when the job has ended, so that job.get() does not block. It suits
// blocking actors too.
template <class R, std::copy_constructible... Tags>
void send_when_done(caf::local_actor* self, const Job<R>& job, Tags... tags) {
  detail::Delivery::start(*self, job, caf::make_message_id(), caf::make_message(std::move(tags)..., job));
}

// Calls on_result(value) or on_error(caf::error) as a handler of `self`, like request(...).then(...). The
// error is sec::request_timeout for a job that timed out or was cancelled, and else sec::runtime_error.
template <class R, detail::ResultHandler<R> OnResult, std::invocable<caf::error> OnError>
void then(caf::scheduled_actor* self, const Job<R>& job, OnResult on_result, OnError on_error) {
  const caf::message_id id = self->new_request_id(caf::message_priority::normal).response_id();
  const auto handlers =
      std::make_shared<std::pair<OnResult, OnError>>(std::move(on_result), std::move(on_error));
  self->add_multiplexed_response_handler(id, caf::behavior{[job, handlers] {
                                           const auto fail = [&](caf::sec code, std::string text) {
                                             handlers->second(caf::make_error(code, std::move(text)));
                                           };
                                           try {
                                             job.wait();
                                           } catch (const Cancelled& cause) {
                                             return fail(caf::sec::request_timeout, cause.what());
                                           } catch (const Error& cause) {
                                             return fail(caf::sec::runtime_error, cause.what());
                                           }
                                           if constexpr (std::is_void_v<R>)
                                             handlers->first();
                                           else
                                             handlers->first(job.get());
                                         }});
  detail::Delivery::start(*self, job, id, caf::make_message());
}

// Delivers convert(result) to a response promise of `self`, typed or not, or else the error that then() would
// give. If the actor ends first, the requester gets sec::request_receiver_down.
template <class Promise, class R, std::move_constructible Convert = std::identity>
  requires requires(Promise promise) { promise.deliver(caf::error{}); }
void fulfil(caf::scheduled_actor* self, Promise promise, const Job<R>& job, Convert convert = {}) {
  const auto kept = std::make_shared<detail::KeptPromise<Promise>>(std::move(promise));
  then(
      self, job,
      [kept, convert = std::move(convert)](auto&&... result) mutable {
        static_cast<void>(convert);  // Clang would call it unused where there is nothing to convert.
        if constexpr (std::is_void_v<R> && std::same_as<Convert, std::identity>)
          static_cast<caf::response_promise&>(kept->promise).deliver(caf::make_message());
        else
          kept->promise.deliver(convert(std::move(result)...));
      },
      [kept](caf::error error) { kept->promise.deliver(std::move(error)); });
}

}  // namespace troupe

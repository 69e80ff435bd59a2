#include <troupe/actors/node_actor.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

struct Reply {
  void set(std::string text, Block bytes) {
    const std::lock_guard lock{mutex};
    if (std::exchange(ready, true)) return;
    error = std::move(text);
    body = std::move(bytes);
    signal->notify();
  }
  bool is_ready() {
    const std::lock_guard lock{mutex};
    return ready;
  }

  std::shared_ptr<Signal> signal;
  std::mutex mutex;
  bool ready = false;
  std::string error;
  Block body;
};

// Receives the answer for a waiting thread. If the runtime ends first, that is the answer.
class Caller final : public Actor {
 public:
  explicit Caller(std::shared_ptr<Reply> reply) : reply_{std::move(reply)} {}
  ~Caller() override { reply_->set("the context has ended", {}); }

  void receive(const Message& message) override {
    reply_->set(to_string(Head{message.head}.get().getAnswer().getError()), message.body);
  }

 private:
  std::shared_ptr<Reply> reply_;
};

}  // namespace

Block ask(Node& node, const Address& to, Block head, std::shared_ptr<void> attachment,
          std::shared_ptr<Signal> signal, const std::function<void()>& check) {
  const auto reply = std::make_shared<Reply>();
  reply->signal = signal ? std::move(signal) : node.runtime->make_signal();
  const Address caller = node.new_address(Role::caller);
  node.runtime->spawn(caller, std::make_unique<Caller>(reply));
  const std::shared_ptr<void> stop_caller{nullptr, [&](void*) { node.runtime->stop(caller); }};

  node.runtime->send(to, {caller, std::move(head), {}, std::move(attachment)});
  while (!reply->is_ready()) {
    if (check) check();
    reply->signal->wait();
  }
  if (!reply->error.empty()) throw Error{reply->error};
  return reply->body;
}

void NodeActor::answer(const Address& to, const std::string& error, Block body) const {
  send(to, [&](Outgoing out) { out.initAnswer().setError(to_text(error)); }, std::move(body));
}

void NodeActor::tick_after(Duration delay) const {
  runtime().send_after(delay, self_, {self_, make_head([](Outgoing out) { out.setTick(); }), {}, nullptr});
}

void NodeActor::unexpected(Incoming in) const {
  throw Error{fmt::format("an actor of role {} cannot take message {}", static_cast<int>(self_.role),
                          static_cast<int>(in.which()))};
}

}  // namespace troupe::detail

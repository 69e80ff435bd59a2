// The base of Troupe's actors, and how a thread that is not an actor talks to them.
#pragma once

#include <troupe/actors/node.hpp>
#include <troupe/messages/protocol.hpp>

namespace troupe::detail {

inline constexpr Address kScheduler{kDriver, Role::scheduler};
constexpr Address executor_on(NodeId node) { return {node, Role::executor}; }
constexpr Address block_manager_on(NodeId node) { return {node, Role::block_manager}; }

// Sends a message that expects no reply. build(Outgoing) fills it in.
template <class Build>
void tell(Node& node, const Address& to, Build&& build, std::shared_ptr<void> attachment = nullptr) {
  node.runtime->send(to, {node.address(Role::caller), make_head(build), {}, std::move(attachment)});
}

// Sends a request, and waits for the answer. Returns its body, or throws Error with its error. A task passes
// its own signal, with a function that throws if it should stop waiting.
Block ask(Node& node, const Address& to, Block head, std::shared_ptr<void> attachment = nullptr,
          std::shared_ptr<Signal> signal = nullptr, const std::function<void()>& check = nullptr);

class NodeActor : public Actor {
 public:
  NodeActor(std::shared_ptr<Node> node, const Address& self) : node_{std::move(node)}, self_{self} {}

  void receive(const Message& message) final {
    Head head{message.head};
    handle(head.get(), message);
  }

 protected:
  virtual void handle(Incoming in, const Message& message) = 0;

  template <class Build>
  void send(const Address& to, Build&& build, Block body = {},
            std::shared_ptr<void> attachment = nullptr) const {
    runtime().send(to, {self_, make_head(build), std::move(body), std::move(attachment)});
  }
  void answer(const Address& to, const std::string& error = {}, Block body = {}) const;
  void tick_after(Duration delay) const;
  void stop() const { runtime().stop(self_); }
  // Throws, which disconnects the sender if that is another process.
  [[noreturn]] void unexpected(Incoming in) const;

  template <class T>
  std::shared_ptr<T> attached(Incoming in, const Message& message) const {
    if (!message.attachment) unexpected(in);
    return std::static_pointer_cast<T>(message.attachment);
  }

  Node& node() const { return *node_; }
  const std::shared_ptr<Node>& shared_node() const { return node_; }
  Runtime& runtime() const { return *node_->runtime; }
  const Address& self() const { return self_; }

 private:
  std::shared_ptr<Node> node_;
  Address self_;
};

template <class A, class... Args>
Address spawn(const std::shared_ptr<Node>& node, const Address& address, Args&&... args) {
  node->runtime->spawn(address, std::make_unique<A>(node, address, std::forward<Args>(args)...));
  return address;
}

}  // namespace troupe::detail

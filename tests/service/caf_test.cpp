// <troupe/caf.hpp>, in an actor system with CAF's default settings and no registered types.
#include <troupe/caf.hpp>

#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

#include "harness.hpp"

namespace troupe::test {
namespace {

TEST_SUITE_BEGIN("caf");

// Calls its script on each request.
class Scripted final : public caf::event_based_actor {
 public:
  using Script = std::function<void(Scripted& self, caf::response_promise answer)>;
  Scripted(caf::actor_config& config, Script script)
      : event_based_actor{config}, script_{std::move(script)} {}

  caf::behavior make_behavior() override {
    return {[this](int /*go*/) {
              caf::response_promise answer = make_response_promise();
              script_(*this, answer);
              return answer;
            },
            [](const std::string& echo) { return echo; }};
  }

 private:
  Script script_;
};

struct Host {
  // Its handle is dropped once the request is sent, unless the caller keeps it.
  caf::actor spawn(Scripted::Script script) { return system.spawn<Scripted>(std::move(script)); }

  caf::actor fulfilling(const Count& job) {
    return spawn([job](Scripted& self, const auto& answer) {
      fulfil(&self, answer, job, [](std::int64_t n) { return std::to_string(n); });
    });
  }

  auto ask(const caf::actor& actor) { return client->request(actor, caf::infinite, 0); }

  template <class Request>
  std::string answer_to(Request request) {
    std::string text;
    request.receive([&](const std::string& answer) { text = answer; },
                    [&](const caf::error& error) {
                      text =
                          to_string(static_cast<caf::sec>(error.code())) + ": " + error_text(system, error);
                    });
    return text;
  }

  // Returns once the actor has handled all that was sent before.
  void sync(const caf::actor& actor) {
    CHECK(answer_to(client->request(actor, caf::infinite, "hello")) == "hello");
  }

  std::optional<Context> ctx{Config{.threads = 2}};
  caf::actor_system_config config;
  caf::actor_system system{config};
  caf::scoped_actor client{system};
};

TEST_CASE_FIXTURE(Host, "an actor handles other messages until it fulfils a promise with its job's result") {
  const Gate gate;
  caf::actor actor = fulfilling(count(visiting(*ctx, 3, gate)));
  auto request = ask(actor);
  sync(actor);
  actor = nullptr;  // The job keeps it alive.
  gate.open();
  CHECK(answer_to(request) == "3");
  wait_until([&] { return system.registry().running() == 1; });
}

TEST_CASE_FIXTURE(Host, "a failure and a timeout arrive as errors with their text") {
  const std::string failure = answer_to(ask(fulfilling(count(failing(*ctx)))));
  CHECK(failure.starts_with("runtime_error: "));
  CHECK(failure.find("out of ink") != failure.npos);
  CHECK(answer_to(ask(fulfilling(count(endless(*ctx), {.name = "the census", .timeout = 1ms})))) ==
        "request_timeout: the census timed out");
}

TEST_CASE_FIXTURE(Host, "a promise may be typed, and a job may have no result") {
  const Numbers numbers = ctx->range(0, 4);
  std::int64_t counted = 0;
  bool visited = false;
  const auto fail = [&](const caf::error& error) { FAIL_CHECK(error_text(system, error)); };
  ask(spawn([=](Scripted& self, const caf::response_promise& answer) {
    caf::typed_response_promise<std::int64_t> typed;
    static_cast<caf::response_promise&>(typed) = answer;
    fulfil(&self, typed, count(numbers));
  })).receive([&](std::int64_t n) { counted = n; }, fail);
  ask(spawn([=](Scripted& self, const auto& answer) {
    fulfil(&self, answer, numbers.async().for_each([](std::int64_t) {}));
  })).receive([&] { visited = true; }, fail);
  CHECK(counted == 4);
  CHECK(visited);
}

TEST_CASE_FIXTURE(Host, "a job arrives as a message, after its tags") {
  send_when_done(client.ptr(), count(ctx->range(0, 6)), std::string{"six"});
  client->receive([](const std::string& tag, const Count& job) {
    CHECK(tag == "six");
    CHECK(job.ready());
    CHECK(job.get() == 6);
  });
}

TEST_CASE_FIXTURE(Host, "a job is cancelled when its actor ends, and the requester is told") {
  const Count job = count(endless(*ctx));
  const caf::actor actor = fulfilling(job);
  auto request = ask(actor);
  sync(actor);
  caf::anon_send_exit(actor, caf::exit_reason::kill);
  CHECK_CANCELLED(job, "was cancelled");
  CHECK(answer_to(request).starts_with("request_receiver_down"));

  const Count of_blocking_actor = count(endless(*ctx));
  send_when_done(caf::scoped_actor{system}.ptr(), of_blocking_actor);
  CHECK_CANCELLED(of_blocking_actor, "was cancelled");
}

TEST_CASE_FIXTURE(Host, "when the context ends first, the actor hears that its job was cancelled") {
  const caf::actor actor = fulfilling(count(endless(*ctx)));
  auto request = ask(actor);
  sync(actor);
  ctx.reset();
  CHECK(answer_to(request).starts_with("request_timeout: "));
}

TEST_CASE("when a system ends without awaiting its actors, their jobs are cancelled") {
  const Context ctx{{.threads = 1}};
  const Count job = count(endless(ctx));
  {
    Host host;
    host.system.await_actors_before_shutdown(false);
    const caf::actor actor = host.spawn([job](Scripted& self, caf::response_promise answer) {
      then(&self, job, [](std::int64_t) {}, [](const caf::error&) {});
      answer.deliver("started");
    });
    CHECK(host.answer_to(host.ask(actor)) == "started");
  }
  CHECK_CANCELLED(job, "was cancelled");
}

TEST_CASE("jobs and actor systems may end at the same moment") {
  const Context ctx{{.threads = 2}};
  for (int round = 0; round < 50; ++round) {
    std::vector<Count> jobs;
    {
      caf::actor_system_config config;
      caf::actor_system system{config};
      const caf::scoped_actor self{system};
      while (jobs.size() < 8) send_when_done(self.ptr(), jobs.emplace_back(count(ctx.range(0, round))));
    }
    for (const Count& job : jobs) REQUIRE(job.wait_for(60s));
  }
}

TEST_CASE_FIXTURE(Host, "nothing accumulates on a long-lived actor") {
  const Numbers nothing = ctx->empty<std::int64_t>();
  const caf::actor actor = spawn([nothing](Scripted& self, const auto& answer) {
    fulfil(&self, answer, count(nothing, {.timeout = 24h}), [](std::int64_t n) { return std::to_string(n); });
  });
  const auto run = [&](int batches) {
    for (int batch = 0; batch < batches; ++batch) {
      std::vector<decltype(ask(actor))> requests;
      while (requests.size() < 50) requests.push_back(ask(actor));
      for (auto& request : requests) REQUIRE(answer_to(request) == "0");
    }
  };
  run(4);
  const std::int64_t heap = heap_bytes();
  run(200);
  wait_until([&] { return heap_bytes() < heap + 10'000 * 8; });  // Less than a pointer for each job.
}

TEST_SUITE_END();

}  // namespace
}  // namespace troupe::test

// A broker's connection through CAF's OpenSSL session. CAF keeps its own such scribe private to
// openssl::publish, which would expose every actor of the system and gives no reason when a handshake fails.
#pragma once

#include <openssl/err.h>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/stream_impl.hpp>
#include <caf/io/scribe.hpp>
#include <caf/openssl/session.hpp>

namespace troupe::detail {

class TlsScribe final : public caf::io::scribe {
 public:
  using Multiplexer = caf::io::network::default_multiplexer;

  // Owns `socket`.
  TlsScribe(Multiplexer& multiplexer, int socket, bool accepted)
      : scribe{caf::io::network::conn_hdl_from_socket(socket)}, stream_{multiplexer, socket, this} {
    try {
      session_ = std::make_unique<caf::openssl::session>(multiplexer.system());
      if (session_->init() && (accepted ? session_->try_accept(socket) : session_->try_connect(socket)))
        return;
      note_failure();
    } catch (const std::exception& error) {  // The credentials are read anew for each connection.
      ERR_clear_error();
      failure_ = error.what();
    }
    session_.reset();
  }

  // False if the handshake failed at its first step.
  bool usable() const { return session_ != nullptr; }
  // Why TLS failed. Empty if it has not, or if the connection merely ended.
  const std::string& failure() const { return failure_; }
  bool peer_spoke_plainly() const { return spoke_plainly_; }

  void configure_read(caf::io::receive_policy::config config) override {
    stream_.configure_read(config);
    add_to_loop();
  }
  void ack_writes(bool enable) override { stream_.ack_writes(enable); }
  std::vector<char>& wr_buf() override { return stream_.wr_buf(); }
  std::vector<char>& rd_buf() override { return stream_.rd_buf(); }
  // Output waits for the handshake. The multiplexer would otherwise spin on a socket that is writable.
  void flush() override {
    if (secured_) stream_.flush(this);
  }
  void graceful_shutdown() override {
    stream_.graceful_shutdown();
    detach(&stream_.backend(), false);
  }
  void add_to_loop() override { stream_.activate(this); }
  void remove_from_loop() override { stream_.passivate(); }
  std::string addr() const override { return {}; }
  std::uint16_t port() const override { return 0; }

 private:
  using State = caf::io::network::rw_state;

  struct Policy {
    explicit Policy(TlsScribe* owner) : scribe{owner} {}

    State read_some(std::size_t& count, int socket, void* bytes, std::size_t size) const {
      if (!scribe->secured_) {
        // An empty read advances the handshake, and is indeterminate once that is complete.
        const State state = scribe->checked(scribe->session_->read_some(count, socket, bytes, 0));
        if (state != State::indeterminate) return state;
        scribe->secured_ = true;
        scribe->flush();
      }
      return scribe->checked(scribe->session_->read_some(count, socket, bytes, size));
    }
    State write_some(std::size_t& count, int socket, const void* bytes, std::size_t size) const {
      return scribe->checked(scribe->session_->write_some(count, socket, bytes, size));
    }
    bool must_read_more(int socket, std::size_t threshold) const {
      return scribe->session_->must_read_more(socket, threshold);
    }

    TlsScribe* scribe;
  };

  State checked(State state) {
    if (state == State::failure) note_failure();
    return state;
  }

  // OpenSSL queues errors per thread. One left there would be taken for the next connection's.
  void note_failure() {
    const unsigned long error = ERR_peek_last_error();
    ERR_clear_error();
    const int reason = ERR_GET_REASON(error);
    if (ERR_GET_LIB(error) != ERR_LIB_SSL || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING) return;
    spoke_plainly_ = reason == SSL_R_WRONG_VERSION_NUMBER;
    const char* text = spoke_plainly_ ? "the other side does not use TLS" : ERR_reason_error_string(error);
    if (failure_.empty()) failure_ = text != nullptr ? text : "unknown error";
  }

  caf::io::network::stream_impl<Policy> stream_;
  caf::openssl::session_ptr session_;
  bool secured_ = false;
  bool spoke_plainly_ = false;
  std::string failure_;
};

}  // namespace troupe::detail

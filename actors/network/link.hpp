// A Link turns messages into bytes for one connection, and bytes back into messages. It does no I/O.
//
//   frame:    LinkFrame size (u32) | fragment size (u32) | checksum of both (u64) | LinkFrame | fragment
//   message:  head | zeros up to a multiple of 16 | body, cut into fragments
//
// Only a window of message bytes is ever unacknowledged, and the rest wait here as the sender's own blocks.
// Every other frame skips that queue, so a heartbeat is never behind more than one window.
#pragma once

#include <troupe/actors/runtime.hpp>

#include <capnp/message.h>
#include <troupe/messages/link.capnp.h>

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace troupe::detail {

// One connection. Destroying it hangs up.
class Wire {
 public:
  virtual ~Wire() = default;
  virtual std::vector<char>& output() = 0;  // Append here, then flush.
  virtual void flush() = 0;
};

struct Envelope {
  Address to;
  Message message;
};

using FrameWriter = std::function<void(wire::LinkFrame::Builder)>;

// Appends a frame whose fragment is the `pieces`, end to end.
void append_frame(std::vector<char>& output, const FrameWriter& write,
                  std::span<const std::string_view> pieces = {});

class Link {
 public:
  static constexpr std::size_t kFragmentBytes = 256 << 10;
  static constexpr std::size_t kWindowBytes = 2 << 20;

  // What a link hands up. Each returns false to have the rest of the input ignored.
  struct Handlers {
    std::function<bool(wire::LinkFrame::Reader)> control;
    std::function<bool(Envelope)> message;
  };

  void attach(std::unique_ptr<Wire> wire) { wire_ = std::move(wire); }
  bool attached() const { return wire_ != nullptr; }

  // Ends the handshake. Until then, messages to the peer wait, and one from it is malformed.
  void open();
  bool is_open() const { return open_; }

  void send(Envelope envelope);
  void send_control(const FrameWriter& write);  // Requires attached().
  void say_goodbye();                           // Once the queue is empty.

  // Takes any stretch of the incoming bytes. Throws if they are malformed.
  void receive(std::string_view bytes, const Handlers& handlers);

 private:
  struct Prefix {
    std::uint32_t frame_size;
    std::uint32_t fragment_size;
    std::uint64_t checksum;
  };
  friend void append_frame(std::vector<char>&, const FrameWriter&, std::span<const std::string_view>);

  struct Arriving {
    Envelope envelope;
    Buffer buffer;
    std::size_t filled = 0;
  };
  enum class Part : std::uint8_t { prefix, frame, fragment };

  static constexpr std::size_t kMaxFrameBytes = 8 << 10;

  void pump();
  void send_fragment();

  std::span<char> space_for_part();
  bool finish_part(const Handlers& handlers);
  void check_prefix() const;
  void prepare_for_fragment(wire::LinkFrame::Reader frame);
  bool finish_frame(const Handlers& handlers);
  bool finish_fragment(const Handlers& handlers);

  std::unique_ptr<Wire> wire_;
  bool open_ = false;

  std::deque<Envelope> queue_;
  std::size_t sent_of_first_ = 0;
  std::size_t in_flight_ = 0;
  bool leaving_ = false;

  Part part_ = Part::prefix;
  std::size_t part_filled_ = 0;
  Prefix prefix_{};
  std::array<std::uint64_t, kMaxFrameBytes / sizeof(std::uint64_t)> frame_{};
  std::optional<Arriving> arriving_;
  bool frame_has_fragment_ = false;
  std::size_t unacknowledged_ = 0;
};

}  // namespace troupe::detail

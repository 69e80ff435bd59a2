#include <troupe/actors/network/link.hpp>
#include <troupe/messages/error.hpp>

#include <capnp/serialize.h>

#include <algorithm>
#include <cstring>

namespace troupe::detail {
namespace {

constexpr std::size_t kAlignment = 16;
constexpr std::uint64_t kMaxBlockBytes = std::uint64_t{1} << 40;

std::size_t aligned(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

void require(bool condition, const char* fault) {
  if (!condition) throw DamagedData{fault};
}

void describe(const Envelope& envelope, wire::LinkEnvelope::Builder out) {
  out.setFromRole(static_cast<std::uint8_t>(envelope.message.from.role));
  out.setFromId(envelope.message.from.id);
  out.setToRole(static_cast<std::uint8_t>(envelope.to.role));
  out.setToId(envelope.to.id);
  out.setHeadSize(envelope.message.head.size());
  out.setBodySize(envelope.message.body.size());
}

// Calls `use` on the LinkFrame in `words`.
template <class Use>
auto read_frame(std::span<const std::uint64_t> words, const Use& use) {
  capnp::FlatArrayMessageReader reader{
      kj::arrayPtr(reinterpret_cast<const capnp::word*>(words.data()), words.size())};
  return use(reader.getRoot<wire::LinkFrame>());
}

}  // namespace

void append_frame(std::vector<char>& output, const FrameWriter& write,
                  std::span<const std::string_view> pieces) {
  std::array<std::uint64_t, 32> scratch{};
  capnp::MallocMessageBuilder builder{
      kj::arrayPtr(reinterpret_cast<capnp::word*>(scratch.data()), scratch.size())};
  write(builder.initRoot<wire::LinkFrame>());
  const auto words = capnp::messageToFlatArray(builder);
  const std::string_view frame{words.asChars().begin(), words.asChars().size()};

  const std::size_t start = output.size();
  output.resize(start + sizeof(Link::Prefix));
  output.insert(output.end(), frame.begin(), frame.end());
  const std::size_t fragment_start = output.size();
  for (const std::string_view piece : pieces) output.insert(output.end(), piece.begin(), piece.end());

  const std::string_view fragment{output.data() + fragment_start, output.size() - fragment_start};
  const Link::Prefix prefix{.frame_size = static_cast<std::uint32_t>(frame.size()),
                            .fragment_size = static_cast<std::uint32_t>(fragment.size()),
                            .checksum = checksum(fragment, checksum(frame))};
  std::memcpy(output.data() + start, &prefix, sizeof prefix);
}

void Link::open() {
  open_ = true;
  pump();
}

void Link::send(Envelope envelope) {
  queue_.push_back(std::move(envelope));
  pump();
}

void Link::send_control(const FrameWriter& write) {
  append_frame(wire_->output(), write);
  wire_->flush();
}

void Link::say_goodbye() {
  leaving_ = true;
  pump();
}

void Link::pump() {
  if (!open_) return;
  while (!queue_.empty() && in_flight_ < kWindowBytes) send_fragment();
  if (queue_.empty() && std::exchange(leaving_, false)) send_control([](auto frame) { frame.setGoodbye(); });
}

void Link::send_fragment() {
  static constexpr std::array<char, kAlignment> kZeros{};
  const Envelope& envelope = queue_.front();
  const Block& head = envelope.message.head;
  const Block& body = envelope.message.body;
  std::array pieces{head.view(), std::string_view{kZeros.data(), aligned(head.size()) - head.size()},
                    body.view()};
  std::size_t skip = sent_of_first_;
  std::size_t size = 0;
  for (std::string_view& piece : pieces) {
    const std::size_t skipped = std::min(skip, piece.size());
    piece = piece.substr(skipped, kFragmentBytes - size);
    skip -= skipped;
    size += piece.size();
  }

  std::vector<char>& output = wire_->output();
  const std::size_t before = output.size();
  append_frame(
      output,
      [&](auto frame) {
        sent_of_first_ == 0 ? describe(envelope, frame.initEnvelope()) : frame.setFragment();
      },
      pieces);
  in_flight_ += output.size() - before;
  wire_->flush();

  sent_of_first_ += size;
  if (sent_of_first_ == aligned(head.size()) + body.size()) {
    sent_of_first_ = 0;
    queue_.pop_front();
  }
}

void Link::receive(std::string_view bytes, const Handlers& handlers) {
  while (true) {
    const std::span<char> space = space_for_part();
    const std::size_t copied = bytes.copy(space.data() + part_filled_, space.size() - part_filled_);
    bytes.remove_prefix(copied);
    part_filled_ += copied;
    if (part_filled_ < space.size()) return;
    part_filled_ = 0;
    if (!finish_part(handlers)) return;
  }
}

std::span<char> Link::space_for_part() {
  if (part_ == Part::prefix) return {reinterpret_cast<char*>(&prefix_), sizeof prefix_};
  if (part_ == Part::frame) return {reinterpret_cast<char*>(frame_.data()), prefix_.frame_size};
  if (!frame_has_fragment_) return {};
  return {arriving_->buffer.data() + arriving_->filled, prefix_.fragment_size};
}

bool Link::finish_part(const Handlers& handlers) {
  const std::span words{frame_.data(), prefix_.frame_size / sizeof(std::uint64_t)};
  if (part_ == Part::prefix) {
    check_prefix();
    part_ = Part::frame;
    return true;
  }
  if (part_ == Part::frame) {
    read_frame(words, [this](auto frame) { prepare_for_fragment(frame); });
    part_ = Part::fragment;
    return true;
  }
  return finish_frame(handlers);
}

void Link::check_prefix() const {
  require(prefix_.frame_size > 0 && prefix_.frame_size <= kMaxFrameBytes &&
              prefix_.frame_size % sizeof(std::uint64_t) == 0 && prefix_.fragment_size <= kFragmentBytes,
          "bytes that are not a frame");
}

// A fragment is copied straight to its place in the message, so that place is found before it arrives.
void Link::prepare_for_fragment(wire::LinkFrame::Reader frame) {
  frame_has_fragment_ = frame.isEnvelope() || frame.isFragment();
  if (!frame_has_fragment_) return require(prefix_.fragment_size == 0, "a stray fragment");
  require(open_, "a message before the handshake");
  require(frame.isFragment() == arriving_.has_value(), "fragments out of order");
  if (frame.isEnvelope()) {
    const auto in = frame.getEnvelope();
    require(in.getHeadSize() <= kMaxBlockBytes && in.getBodySize() <= kMaxBlockBytes, "a message over 1 TiB");
    Buffer buffer{aligned(in.getHeadSize()) + in.getBodySize()};
    Envelope envelope;
    envelope.to = {.role = static_cast<Role>(in.getToRole()), .id = in.getToId()};
    envelope.message.from = {.role = static_cast<Role>(in.getFromRole()), .id = in.getFromId()};
    envelope.message.head = buffer.share(in.getHeadSize());
    envelope.message.body = buffer.share().slice(aligned(in.getHeadSize()), in.getBodySize());
    arriving_ = Arriving{.envelope = std::move(envelope), .buffer = std::move(buffer)};
  }
  require(prefix_.fragment_size <= arriving_->buffer.size() - arriving_->filled, "an overlong fragment");
}

bool Link::finish_frame(const Handlers& handlers) {
  const std::span<char> fragment = space_for_part();
  part_ = Part::prefix;
  const std::uint64_t seed = checksum({reinterpret_cast<const char*>(frame_.data()), prefix_.frame_size});
  require(checksum({fragment.data(), fragment.size()}, seed) == prefix_.checksum, "a wrong checksum");
  if (frame_has_fragment_) return finish_fragment(handlers);

  return read_frame({frame_.data(), prefix_.frame_size / sizeof(std::uint64_t)}, [&](auto frame) {
    if (!frame.isAcknowledged()) return handlers.control(frame);
    require(frame.getAcknowledged() <= in_flight_, "an acknowledgement of bytes that were never sent");
    in_flight_ -= frame.getAcknowledged();
    pump();
    return true;
  });
}

bool Link::finish_fragment(const Handlers& handlers) {
  unacknowledged_ += sizeof prefix_ + prefix_.frame_size + prefix_.fragment_size;
  if (unacknowledged_ >= kWindowBytes / 4)
    send_control([this](auto frame) { frame.setAcknowledged(std::exchange(unacknowledged_, 0)); });

  arriving_->filled += prefix_.fragment_size;
  if (arriving_->filled < arriving_->buffer.size()) return true;
  Envelope envelope = std::move(arriving_->envelope);
  arriving_.reset();
  return handlers.message(std::move(envelope));
}

}  // namespace troupe::detail

// Building and reading the head of a message. Only the library's own source files include this.
#pragma once

#include <troupe/messages/protocol.capnp.h>
#include <troupe/messages/block.hpp>

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <string>

namespace troupe::detail {

using Incoming = wire::Message::Reader;
using Outgoing = wire::Message::Builder;

Block flatten(capnp::MessageBuilder& builder);

// Calls build(Outgoing), and returns the bytes.
template <class Build>
Block make_head(Build&& build) {
  capnp::word scratch[64]{};
  capnp::MallocMessageBuilder builder{kj::arrayPtr(scratch, std::size(scratch))};
  build(builder.initRoot<wire::Message>());
  return flatten(builder);
}

// Reads a head in place. Malformed bytes throw when they are reached.
class Head {
 public:
  explicit Head(const Block& bytes);
  Incoming get() { return reader_.getRoot<wire::Message>(); }

 private:
  capnp::FlatArrayMessageReader reader_;
};

inline std::string to_string(capnp::Text::Reader text) { return {text.cStr(), text.size()}; }
inline capnp::Text::Reader to_text(const std::string& text) { return {text.c_str(), text.size()}; }
inline std::string_view to_view(capnp::Data::Reader data) { return {data.asChars().begin(), data.size()}; }
inline capnp::Data::Reader to_data(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.empty() ? "" : bytes.data()), bytes.size()};
}

// Calls fill(element, value) for each value, on a list of their size.
template <class Values, class List, class Fill>
void fill_list(List list, const Values& values, Fill fill) {
  unsigned index = 0;
  for (const auto& value : values) fill(list[index++], value);
}
template <class Values, class List>
void fill_numbers(List list, const Values& values) {
  unsigned index = 0;
  for (const auto value : values) list.set(index++, value);
}

}  // namespace troupe::detail

#include <troupe/messages/protocol.hpp>

#include <kj/io.h>

namespace troupe::detail {
namespace {

// The default limit counts every access, so a long list that is read twice would exceed it.
capnp::ReaderOptions options_for(const Block& bytes) {
  capnp::ReaderOptions options;
  options.traversalLimitInWords += 4 * bytes.size();
  return options;
}

}  // namespace

Block flatten(capnp::MessageBuilder& builder) {
  const Buffer buffer{capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word)};
  kj::ArrayOutputStream out{kj::arrayPtr(reinterpret_cast<kj::byte*>(buffer.data()), buffer.size())};
  capnp::writeMessage(out, builder);
  return buffer.share();
}

Head::Head(const Block& bytes)
    : reader_{kj::arrayPtr(reinterpret_cast<const capnp::word*>(bytes.data()),
                           bytes.size() / sizeof(capnp::word)),
              options_for(bytes)} {}

}  // namespace troupe::detail

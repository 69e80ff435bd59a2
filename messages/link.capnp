# The frames on a link between two processes. actors/network/link.hpp gives their layout on the socket.
@0xd3a41c7be95f2086;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("troupe::wire");

struct LinkFrame {
  union {
    # The handshake. The side that connected sends `join` or `hello`, and gets `welcome` or `refusal`.
    join @0 :LinkJoin;
    hello @1 :LinkHello;
    welcome @2 :LinkWelcome;
    refusal @3 :Text;

    # A message. Its first fragment follows `envelope`, and each later one follows `fragment`.
    envelope @4 :LinkEnvelope;
    fragment @5 :Void;
    acknowledged @6 :UInt64;  # Bytes of those two kinds of frame received since the last acknowledgement.

    heartbeat @7 :Void;
    goodbye @8 :Void;  # Follows the last message. The receiver hangs up.

    # The driver's address book.
    locate @9 :UInt32;
    location @10 :LinkLocation;
    gone @11 :UInt32;  # The driver has lost this worker.
  }
}

# From a worker to the driver.
struct LinkJoin {
  build @0 :Text;
  unixEndpoint @1 :Text;  # Where other workers reach it. Either may be empty.
  tcpEndpoint @2 :Text;
}

# From one worker to another.
struct LinkHello {
  cluster @0 :UInt64;
  from @1 :UInt32;
  to @2 :UInt32;
}

# The fields are set only in answer to `join`.
struct LinkWelcome {
  cluster @0 :UInt64;  # Random, so that a reused port is not taken for the worker that had it.
  node @1 :UInt32;
  workerTimeoutMs @2 :UInt64;
}

# The link says which nodes these addresses are on.
struct LinkEnvelope {
  fromRole @0 :UInt8;
  fromId @1 :UInt64;
  toRole @2 :UInt8;
  toId @3 :UInt64;
  headSize @4 :UInt64;
  bodySize @5 :UInt64;
}

struct LinkLocation {
  node @0 :UInt32;
  endpoint @1 :Text;  # Empty for an unknown worker. ":PORT" is on the driver's host.
}

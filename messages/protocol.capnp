# Everything that Troupe's actors say to each other. Bulk bytes travel beside a message, as its body.
# "Attached" means an object that is handed over within one process.
@0xb7e2a90c41d6f358;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("troupe::wire");

struct Message {
  union {
    tick @0 :Void;
    answer @1 :Answer;
    release @2 :Release;       # To the scheduler, and on to each executor and block manager.

    # To the scheduler.
    hello @3 :Hello;
    leaving @4 :Void;          # The worker was asked to end, and wants to hand over its blocks.
    submit @5 :Void;           # The round is attached.
    abandon @6 :UInt64;        # A round's id.
    taskEnded @7 :TaskEnded;   # The body is the task's result.
    crashed @8 :Crashed;
    copied @9 :Copied;         # Also to a broadcast holder.
    fault @10 :Void;           # Attached. Answered once it has taken effect.
    usage @11 :Usage;

    # To a job.
    roundEnded @12 :Void;      # The outcome is attached.
    prepared @13 :Void;        # A preparation that the job was waiting for is no longer running.
    cancelJob @14 :Text;       # The reason.

    # To an executor.
    plan @15 :Plan;            # Attached instead, within one process.
    forgetPlan @16 :UInt64;
    locations @17 :Locations;
    launch @18 :Launch;
    cancelTask @19 :UInt64;    # Also to the task.
    dropBlocks @20 :DropBlocks;
    corruptBlock @21 :Bool;    # Whether a block that cannot be recomputed may be picked.
    slowDown @22 :Float64;
    die @23 :Void;
    dismiss @24 :Void;
    vacate @40 :UInt32;        # From a task that has followers: this slot's next may start.
    recall @41 :UInt32;        # The tasks that wait in this slot are to go back to the scheduler.
    ping @25 :UInt64;          # Returned to the scheduler, which then answers the caller with this id.

    # To a block manager.
    openStream @26 :OpenStream;
    closeStream @27 :Void;
    copy @28 :Copy;
    wantValue @29 :UInt64;     # A broadcast's id. Answered when its bytes are in this process.
    findSource @30 :UInt64;    # To the driver's: which process can serve this broadcast?
    sourceDone @31 :SourceDone;

    # Between a shuffle map actor and a reducer or copier.
    chunk @32 :Chunk;
    credit @33 :UInt32;        # One more chunk may be sent. From a task to its reducer, the source's node.
    streamFailed @34 :LostInput;

    # To a broadcast holder.
    source @35 :Source;

    # To an accumulator.
    add @36 :List(Data);
    read @37 :Void;            # The answer's body is the value.
    reset @38 :Void;

    # To the membership actor.
    replaceWorker @39 :Int32;  # The pid of a local worker that is gone.
  }
}

struct Answer {
  error @0 :Text;
}

struct Release {
  data @0 :List(UInt64);
  keepOriginals @1 :Bool;  # Frees copies and cached blocks, but not what the driver was given.
}

struct Hello {
  host @0 :Text;
  pid @1 :Int32;
  threads @2 :UInt32;
  slots @3 :UInt32;  # Fewer than the threads if the budget is small.
  budgetBytes @4 :UInt64;
}

struct Usage {
  memoryBytes @0 :UInt64;
  diskBytes @1 :UInt64;
}

struct BlockName {
  data @0 :UInt64;
  partition @1 :UInt32;
  node @2 :UInt32;
  bytes @3 :UInt64;
}

struct LostInput {
  enum Kind { missing @0; damaged @1; unreachable @2; }
  kind @0 :Kind;
  data @1 :UInt64;
  partition @2 :UInt32;
  node @3 :UInt32;
}

struct TaskEnded {
  enum Status { succeeded @0; failed @1; fatal @2; inputLost @3; cancelled @4; returned @5; }
  struct Transfer {
    from @0 :UInt32;
    bytes @1 :UInt64;
  }

  task @0 :UInt64;
  status @1 :Status;
  error @2 :Text;
  lost @3 :LostInput;
  digest @4 :UInt64;
  stored @5 :List(BlockName);
  evicted @6 :List(BlockName);
  updates @7 :Data;  # To accumulators, in the record encoding.
  usage @8 :Usage;
  fetched @9 :List(Transfer);

  rows @10 :UInt64;
  inputBytes @11 :UInt64;
  shuffleReadBytes @12 :UInt64;
  shuffleWriteBytes @13 :UInt64;
  spillBytes @14 :UInt64;
  fetchWaitUs @15 :UInt64;
  runUs @16 :UInt64;
}

struct Crashed {
  task @0 :UInt64;
  signal @1 :Text;
  backtrace @2 :Text;
}

struct Plan {
  id @0 :UInt64;
  steps @1 :List(Step);  # The body holds the code of each step that has `bringsCode`, in order.

  struct Step {
    id @0 :UInt64;
    name @1 :Text;
    label @2 :Text;
    file @3 :Text;
    line @4 :Int32;
    kind @5 :UInt8;
    mapping @6 :UInt8;
    level @7 :UInt8;
    irreplaceable @8 :Bool;
    partitions @9 :UInt32;
    slicedPartitions @10 :UInt32;
    slices @11 :UInt32;
    inputs @12 :List(UInt32);
    bringsCode @13 :Bool;
  }
}

# Where each map output of a shuffle is, and which attempt wrote it.
struct Locations {
  data @0 :UInt64;
  nodes @1 :List(UInt32);
  writers @2 :List(UInt64);  # Zero for an output that is missing.
}

struct Launch {
  task @0 :UInt64;
  plan @1 :UInt64;
  step @2 :UInt32;
  partition @3 :UInt32;
  attempt @4 :Int32;
  slot @5 :UInt32;
  shuffles @6 :List(UInt64);
  cached @7 :List(BlockName);
  mustFail @8 :Bool;
  maxResultBytes @9 :UInt64;
  isFollowed @10 :Bool;  # The next launch for this slot waits until this task has ended.
}

struct DropBlocks {
  data @0 :UInt64;  # Zero for every map output.
  partition @1 :UInt32;
  writer @2 :UInt64;
}

struct OpenStream {
  data @0 :UInt64;
  partitions @1 :List(UInt32);
  writers @2 :List(UInt64);
  firstBucket @3 :UInt32;
  endBucket @4 :UInt32;
  chunkBytes @5 :UInt32;
  runByRun @6 :Bool;  # For a copy. Otherwise pieces come in reading order.
}

# Across processes the body holds the pieces, each starting at a multiple of 16. Within one they are attached.
struct Chunk {
  pieces @0 :List(Piece);
  last @1 :Bool;

  struct Piece {
    bytes @0 :UInt64;
    bucket @1 :UInt32;
    records @2 :UInt32;
    origin @3 :UInt32;
    combined @4 :Bool;
  }
}

struct Copy {
  id @0 :UInt64;
  from @1 :UInt32;
  data @2 :UInt64;
  partition @3 :UInt32;
  writer @4 :UInt64;
  residence @5 :UInt8;
  kind @6 :UInt8;
}

struct Copied {
  enum Outcome { done @0; sourceLost @1; failed @2; }
  id @0 :UInt64;
  outcome @1 :Outcome;
  error @2 :Text;
}

struct Source {
  node @0 :UInt32;
  gone @1 :Bool;
}

struct SourceDone {
  data @0 :UInt64;
  succeeded @1 :Bool;
}

// What a group does on its stream: every rank sends straight to those that need its data.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "comm.h"

namespace standin::nccl {
namespace {

// One end of a message: its signature, and then its bytes.
class Message {
 public:
  int peer;

  Message(ncclComm_t comm, const Task& task, int peer, bool sends, char* data)
      : peer(peer), sends_(sends), expected_(task.signature), data_(data) {
    auto& channels = task.is_transfer() ? comm->clique->transfers : comm->clique->collectives;
    channel_ = sends ? &channels[comm->rank][peer] : &channels[peer][comm->rank];
    if (task.is_transfer()) expected_.function = kSend;
    header_ = expected_;
    bytes_ = sizeof header_ + expected_.count * size_of(expected_.type);
  }

  bool is_done() const { return moved_ == bytes_ && !stuck_ && (!sends_ || channel_->read == channel_->written); }

  // Returns whether any bytes moved.
  bool advance() {
    std::size_t written = channel_->written, read = channel_->read, at = (sends_ ? written : read) % kChannelBytes;
    bool in_header = moved_ < sizeof header_;
    std::size_t step = std::min({(in_header ? sizeof header_ : bytes_) - moved_, kChannelBytes - at,
                                 sends_ ? kChannelBytes - (written - read) : written - read});
    if (step == 0 || stuck_) return false;
    char* own = in_header ? reinterpret_cast<char*>(&header_) + moved_ : data_ + (moved_ - sizeof header_);
    if (sends_) std::memcpy(channel_->bytes + at, own, step), channel_->written += step;
    else std::memcpy(own, channel_->bytes + at, step), channel_->read += step;
    moved_ += step;
    // NCCL would hang here, or give wrong data.
    if (moved_ == sizeof header_ && header_ != expected_) stuck_ = true, misuse("the ranks' calls differ");
    return true;
  }

 private:
  bool sends_, stuck_ = false;
  Signature expected_, header_;
  char* data_;
  Channel* channel_;
  std::size_t bytes_, moved_ = 0;
};

// Messages that progress together, and rounds of those that follow each other.
using Round = std::vector<Message>;
using Rounds = std::deque<Round>;

// Runs several sequences of rounds side by side. Returns false on an abort.
bool finish(ncclComm_t comm, std::vector<Rounds> sequences) {
  for (unsigned idle = 0; !comm->aborted; idle++) {
    for (Rounds& rounds : sequences) {
      for (Message& message : rounds.front()) {
        // Asked first: a peer that has gone has done all that it ever will.
        bool gone = idle > 0 && !has_defect("silent") && has_gone(comm, message.peer);
        if (message.advance()) idle = 0;
        else if (gone && !message.is_done()) comm->error = ncclRemoteError;
      }
      std::erase_if(rounds.front(), [](Message& message) { return message.is_done(); });
      if (rounds.front().empty()) rounds.pop_front();
    }
    std::erase_if(sequences, [](Rounds& rounds) { return rounds.empty(); });
    if (sequences.empty()) return true;
    if (idle > 4) usleep(std::min(10 * idle, 500u));
    else if (idle > 0) sched_yield();
  }
  return false;
}

// Addresses are looked up again here, so memory that is freed too early shows.
struct Freed {};

char* locate(ncclComm_t comm, CUdeviceptr address, std::size_t bytes) {
  char* host = resolve(comm->context, address, bytes);
  return host || bytes == 0 ? host : throw Freed();
}

bool run_transfers(ncclComm_t comm, const std::vector<Task>& tasks) {
  std::vector<Rounds> sequences(comm->size);
  std::map<std::pair<int, bool>, std::size_t> next_round;
  for (const Task& task : tasks) {
    if (!task.is_transfer()) continue;
    bool sends = task.signature.function == kSend;
    std::size_t round = next_round[{task.peer, sends}]++, bytes = task.signature.count * size_of(task.signature.type);
    Rounds& rounds = sequences[task.peer];
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].emplace_back(comm, task, task.peer, sends,
                               locate(comm, sends ? task.source : task.destination, bytes));
  }
  std::erase_if(sequences, [](Rounds& rounds) { return rounds.empty(); });
  return finish(comm, std::move(sequences));
}

bool run_collective(ncclComm_t comm, const Task& task) {
  auto [function, type, op, root, count] = task.signature;
  std::size_t block = count * size_of(type);
  auto flows = [&](int from, int to) {
    return (function != kBroadcast || from == root) && (function != kReduce || to == root);
  };
  std::vector<std::vector<char>> parts(comm->size);
  Round round;
  for (int peer = 0; peer < comm->size; peer++) {
    if (flows(comm->rank, peer)) {
      CUdeviceptr source = task.source + (function == kReduceScatter ? peer * block : 0);
      round.emplace_back(comm, task, peer, true, locate(comm, source, block));
    }
    if (flows(peer, comm->rank)) {
      parts[peer].resize(block);
      round.emplace_back(comm, task, peer, false, parts[peer].data());
    }
  }
  if (!finish(comm, {{round}})) return false;
  if (function == kBroadcast) {
    std::memcpy(locate(comm, task.destination, block), parts[root].data(), block);
  } else if (function == kAllGather) {
    for (int peer = 0; peer < comm->size; peer++) {
      std::memcpy(locate(comm, task.destination + peer * block, block), parts[peer].data(), block);
    }
  } else if (flows(root, comm->rank)) {
    reduce(task.signature, parts, locate(comm, task.destination, block));
  }
  return true;
}

}  // namespace

void run_kernel(ncclComm_t comm, const std::vector<Task>& tasks) try {
  for (const Task& task : tasks) {
    if (comm->aborted || (!task.is_transfer() && !run_collective(comm, task))) return;
  }
  run_transfers(comm, tasks);
} catch (Freed) {
  comm->context->fault = violation(CUDA_ERROR_ILLEGAL_ADDRESS, "NCCL: a buffer was freed before its call ran");
}

}  // namespace standin::nccl

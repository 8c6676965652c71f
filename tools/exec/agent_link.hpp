// An agent's end of the socket.
#pragma once

#include <unistd.h>

#include <functional>
#include <mutex>

#include "ptx/support/channel.hpp"
#include "tools/exec/protocol.hpp"

namespace ptxlab::jit {

class AgentLink {
 public:
  /// Null, with a warning, in a process that has outlived its `Execution`. It is never destroyed: a
  /// program's static objects use the device until the very end.
  static AgentLink* open();

  [[nodiscard]] const AgentSettings& settings() const { return settings_; }
  /// A forked child shares the socket, and must keep off it.
  [[nodiscard]] bool is_own_process() const { return getpid() == process_; }
  [[nodiscard]] bool receive() const { return receive_message(socket_).has_value(); }

  /// If nobody listens any more, the program goes on without.
  template <class... Values>
  void send(AgentMessage kind, const Values&... values) {
    const std::string message = pack(kind, values...);
    const std::scoped_lock lock(mutex_);
    send_message(socket_, message);
  }

 private:
  AgentLink(int socket, AgentSettings settings) : socket_(socket), settings_(std::move(settings)) {}

  const int socket_;
  const AgentSettings settings_;
  const pid_t process_ = getpid();
  std::mutex mutex_;
};

/// Starts a thread that takes none of the program's signals.
void start_quiet_thread(std::function<void()> work);

}  // namespace ptxlab::jit

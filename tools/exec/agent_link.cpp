#include "tools/exec/agent_link.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "ptx/support/strings.hpp"

namespace ptxlab::jit {

AgentLink* AgentLink::open() {
  const SocketAddress address(environment(socket_variable));
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const auto settings =
      connect(socket, address.get(), address.size) == 0 ? receive_message(socket) : std::nullopt;
  if (settings) return new AgentLink(socket, unpack<AgentSettings>(*settings));
  close(socket);
  std::fputs(
      "ptxlab: warning: this process cannot reach 'ptxlab exec', so the report leaves it out\n",
      stderr);
  return nullptr;
}

void start_quiet_thread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(std::move(work)).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace ptxlab::jit

#include "ptxlab/graph.hpp"

#include "ptx/support/fail.hpp"
#include "runtime/wrapper/api.hpp"
#include "runtime/wrapper/interception.hpp"

namespace ptxlab {

using detail::Current;

namespace {

void refuse_probes(const Context& context) {
  if (detail::is_intercepted(context))
    fail(
        ErrorKind::unsupported,
        "cannot probe a graph; launch its kernels one by one, or use the CPU device's instruments");
}

}  // namespace

Graph Graph::capture(const Stream& stream, const std::function<void()>& work) {
  const Context& context = stream.context();
  refuse_probes(context);
  const Current api(context);
  // Other threads may go on allocating meanwhile.
  api->capture_begin(stream.raw(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  CUgraph recorded = nullptr;
  try {
    work();
  } catch (...) {
    if (api->capture_end.attempt(stream.raw(), &recorded) == CUDA_SUCCESS) {
      api->graph_destroy.attempt(recorded);
    }
    throw;
  }
  api->capture_end(stream.raw(), &recorded);
  const auto description = detail::own(context, recorded, api->graph_destroy);

  CUgraphExec executable = nullptr;
  api->graph_instantiate(&executable, recorded, 0);
  Graph graph(context, nullptr);
  graph.reset(executable, detail::own(context, executable, api->executable_destroy));
  return graph;
}

void Graph::launch() const {
  refuse_probes(context());
  Current(context())->graph_launch(raw(), nullptr);
}

void Graph::launch(const Stream& stream) const {
  refuse_probes(context());
  Current(context())->graph_launch(raw(), stream.raw());
}

}  // namespace ptxlab

// One level of a breadth-first search: each unvisited node looks for a neighbour in the frontier.
// A node is unvisited if its level is above `depth`.
KERNEL void bfs_step(G int* next, G const int* levels, G const int* offsets, G const int* edges,
                     int n, int depth) {
  int node = BX * DX + TX;
  if (node >= n) return;
  int level = levels[node];
  if (level > depth) {
    for (int e = offsets[node]; e < offsets[node + 1]; ++e) {
      if (levels[edges[e]] == depth) {
        level = depth + 1;
        break;
      }
    }
  }
  next[node] = level;
}

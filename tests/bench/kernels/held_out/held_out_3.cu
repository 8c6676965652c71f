// The cheapest path down a grid. A block's valid columns shrink by one on each side with each row.
#define BLOCK 256

KERNEL void held_out_3(G int* out, G const int* wall, int cols, int steps) {
  SHARED int previous[BLOCK];
  SHARED int current[BLOCK];
  int x = BX * (BLOCK - 2 * steps) - steps + TX;
  bool inside = x >= 0 && x < cols;
  if (inside) previous[TX] = wall[x];
  SYNC();
  for (int row = 1; row <= steps; ++row) {
    bool active = inside && TX >= row && TX < BLOCK - row;
    if (active) {
      int best = previous[TX];
      if (x > 0) best = min(best, previous[TX - 1]);
      if (x < cols - 1) best = min(best, previous[TX + 1]);
      current[TX] = best + wall[row * cols + x];
    }
    SYNC();
    if (active) previous[TX] = current[TX];
    SYNC();
  }
  if (inside && TX >= steps && TX < BLOCK - steps) out[x] = previous[TX];
}

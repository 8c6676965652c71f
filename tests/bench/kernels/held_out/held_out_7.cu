// The electric half of a finite-difference time-domain step, with a source along the first row.
KERNEL void held_out_7(G float* next, G const float* e, G const float* hz, G const float* source,
                       int nx, int ny, int t) {
  int j = BX * DX + TX, i = BY * DY + TY;
  if (i < nx && j < ny) {
    int ex = i * ny + j, ey = nx * ny + ex;
    if (i == 0) {
      next[ey] = source[t];
    } else {
      next[ey] = e[ey] - 0.5f * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
    }
    next[ex] = j > 0 ? e[ex] - 0.5f * (hz[i * ny + j] - hz[i * ny + j - 1]) : e[ex];
  }
}

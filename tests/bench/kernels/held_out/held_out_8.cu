// A block to each row, with tree reductions in shared memory for the maximum and the sum.
KERNEL void held_out_8(G float* out, G const float* in, int rows, int cols) {
  SHARED float part[256];
  if (BX >= rows) return;
  G const float* x = in + (size_t)BX * cols;
  G float* y = out + (size_t)BX * cols;

  float top = -3.4e38f;
  for (int i = TX; i < cols; i += DX) top = fmaxf(top, x[i]);
  part[TX] = top;
  SYNC();
  for (int s = DX / 2; s > 0; s >>= 1) {
    if (TX < s) part[TX] = fmaxf(part[TX], part[TX + s]);
    SYNC();
  }
  top = part[0];
  SYNC();

  float sum = 0.0f;
  for (int i = TX; i < cols; i += DX) {
    float e = expf(x[i] - top);
    y[i] = e;
    sum += e;
  }
  part[TX] = sum;
  SYNC();
  for (int s = DX / 2; s > 0; s >>= 1) {
    if (TX < s) part[TX] += part[TX + s];
    SYNC();
  }
  float scale = 1.0f / part[0];
  for (int i = TX; i < cols; i += DX) y[i] *= scale;
}

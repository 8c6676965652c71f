// y = alpha A x + beta B x, with a thread to each row.
KERNEL void held_out_2(G float* y, G const float* a, G const float* b, G const float* x,
                       float alpha, float beta, int n) {
  int i = BX * DX + TX;
  if (i < n) {
    float ax = 0.0f, bx = 0.0f;
    for (int j = 0; j < n; j++) {
      ax += a[i * n + j] * x[j];
      bx += b[i * n + j] * x[j];
    }
    y[i] = alpha * ax + beta * bx;
  }
}

// The lower triangle of alpha A A' + beta C, accumulated in the result.
KERNEL void held_out_4(G float* out, G const float* c, G const float* a, float alpha, float beta,
                       int n, int m) {
  int j = BX * DX + TX, i = BY * DY + TY;
  if (i < n && j <= i) {
    out[i * n + j] = beta * c[i * n + j];
    for (int k = 0; k < m; k++) out[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
  }
}

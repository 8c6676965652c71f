// The covariance of each pair of columns, in double precision. A thread writes both halves.
KERNEL void covariance(G double* cov, G const double* data, G const double* mean, int n, int m) {
  int j = BX * DX + TX, i = BY * DY + TY;
  if (i >= m || j >= m || j < i) return;
  double sum = 0.0;
  for (int k = 0; k < n; k++) sum += (data[k * m + i] - mean[i]) * (data[k * m + j] - mean[j]);
  sum /= n - 1;
  cov[i * m + j] = sum;
  cov[j * m + i] = sum;
}

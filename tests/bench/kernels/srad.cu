// The diffusion coefficient of speckle-reducing anisotropic diffusion.
KERNEL void srad(G float* out, G const float* image, int rows, int cols, float q0) {
  int col = BX * DX + TX, row = BY * DY + TY;
  if (row >= rows || col >= cols) return;
  float centre = image[row * cols + col];
  float north = image[max(row - 1, 0) * cols + col] - centre;
  float south = image[min(row + 1, rows - 1) * cols + col] - centre;
  float west = image[row * cols + max(col - 1, 0)] - centre;
  float east = image[row * cols + min(col + 1, cols - 1)] - centre;
  float gradient = (north * north + south * south + west * west + east * east) / (centre * centre);
  float laplacian = (north + south + west + east) / centre;
  float scale = 1.0f + 0.25f * laplacian;
  float q = (0.5f * gradient - 0.0625f * laplacian * laplacian) / (scale * scale);
  float c = 1.0f / (1.0f + (q - q0) / (q0 * (1.0f + q0)));
  if (c < 0.0f) {
    c = 0.0f;
  } else if (c > 1.0f) {
    c = 1.0f;
  }
  out[row * cols + col] = c;
}

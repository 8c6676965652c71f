// A 5 x 5 convolution that tests each tap against the image's edges.
#define RADIUS 2

KERNEL void conv2d(G float* out, G const float* in, G const float* mask, int height, int width) {
  int x = BX * DX + TX, y = BY * DY + TY;
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int i = -RADIUS; i <= RADIUS; i++) {
    for (int j = -RADIUS; j <= RADIUS; j++) {
      int row = y + i, col = x + j;
      if (row >= 0 && row < height && col >= 0 && col < width) {
        sum += in[row * width + col] * mask[(i + RADIUS) * (2 * RADIUS + 1) + j + RADIUS];
      }
    }
  }
  out[y * width + x] = sum;
}

// One step of the heat in a chip, from a shared tile with a halo.
#define TILE 16
#define AMBIENT 300.0f

KERNEL void held_out_0(G float* out, G const float* temp, G const float* power, int n, float rate,
                       float rx, float ry, float rz) {
  SHARED float tile[TILE + 2][TILE + 2];
  int x = BX * TILE + TX, y = BY * TILE + TY;
  int tx = TX + 1, ty = TY + 1, i = y * n + x;
  tile[ty][tx] = temp[i];
  if (TX == 0) tile[ty][0] = temp[x > 0 ? i - 1 : i];
  if (TX == TILE - 1) tile[ty][TILE + 1] = temp[x < n - 1 ? i + 1 : i];
  if (TY == 0) tile[0][tx] = temp[y > 0 ? i - n : i];
  if (TY == TILE - 1) tile[TILE + 1][tx] = temp[y < n - 1 ? i + n : i];
  SYNC();
  float t = tile[ty][tx];
  float flow = (tile[ty][tx - 1] + tile[ty][tx + 1] - 2.0f * t) / rx +
               (tile[ty - 1][tx] + tile[ty + 1][tx] - 2.0f * t) / ry + (AMBIENT - t) / rz;
  out[i] = t + rate * (power[i] + flow);
}

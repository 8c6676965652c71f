// A seven-point Jacobi sweep. Each thread walks a column of the volume.
KERNEL void jacobi3d(G float* out, G const float* in, int nx, int ny, int nz) {
  int i = BX * DX + TX, j = BY * DY + TY;
  if (i < 1 || i >= nx - 1 || j < 1 || j >= ny - 1) return;
  for (int k = 1; k < nz - 1; k++) {
    int at = (k * ny + j) * nx + i;
    out[at] = 0.4f * in[at] + 0.1f * (in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx] +
                                      in[at - nx * ny] + in[at + nx * ny]);
  }
}

// Clusters, bulk copies and wgmma.
#ifndef N
#define N 4194304
#endif
#ifndef CHUNK
#define CHUNK 16384
#endif

__device__ unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void start_bulk_load(void* to, const void* from, int bytes, unsigned long long* full) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(full)),
               "r"(bytes)
               : "memory");
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(in_shared(to)),
      "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(in_shared(full))
      : "memory");
}

__device__ void set_up(unsigned long long* full) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(in_shared(full))
               : "memory");
}

__device__ void wait_for(unsigned long long* full, int phase) {
  for (int done = 0; !done;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(in_shared(full)), "r"(phase % 2)
        : "memory");
  }
}

// A bulk copy brings a chunk in, the threads scale it, and another takes it out.
// launch: -k bulk_scale --grid '4*N/CHUNK' --block 128 --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void bulk_scale(float* out, const float* in) {
  __shared__ __align__(128) float chunk[CHUNK / 4];
  __shared__ unsigned long long full;
  const int base = blockIdx.x * (CHUNK / 4);
  if (threadIdx.x == 0) {
    set_up(&full);
    start_bulk_load(chunk, in + base, CHUNK, &full);
  }
  __syncthreads();
  wait_for(&full, 0);
  for (int j = threadIdx.x; j < CHUNK / 4; j += 128) chunk[j] *= 2;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(
                     __cvta_generic_to_global(out + base)),
                 "r"(in_shared(chunk)), "n"(CHUNK)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
}

// Clusters, bulk copies and wgmma.
#ifndef N
#define N 4194304
#endif
#ifndef CLUSTER
#define CLUSTER 4
#endif
#ifndef STEPS
#define STEPS 16
#endif
#ifndef BLOCKS
#define BLOCKS 264
#endif

__device__ unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// The same shared variable in another block of the cluster.
template <class Type>
__device__ Type* in_block(Type* mine, unsigned rank) {
  Type* theirs;
  asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(mine), "r"(rank));
  return theirs;
}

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

// The bins are spread over the shared memory of a cluster.
// launch: -k cluster_histogram --grid BLOCKS --block 512 --cluster CLUSTER --arg N
//   --arg 'u32[4096*CLUSTER]' --arg 'i32[N]=rand%(4096*CLUSTER)'
extern "C" __global__ void cluster_histogram(int n, unsigned* counts,
                                             const int* __restrict__ keys) {
  __shared__ unsigned bins[4096];
  for (int j = threadIdx.x; j < 4096; j += blockDim.x) bins[j] = 0;
  cluster_sync();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(in_block(bins, keys[i] / 4096) + keys[i] % 4096, 1);
  cluster_sync();
  for (int j = threadIdx.x; j < 4096; j += blockDim.x)
    atomicAdd(&counts[blockIdx.x % CLUSTER * 4096 + j], bins[j]);
}

// At each step, a block mixes its tile with that of the next block in its cluster.
// launch: -k cluster_exchange --grid N/1024 --block 256 --cluster CLUSTER --arg STEPS
//   --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void cluster_exchange(int steps, float4* out, const float4* __restrict__ in) {
  __shared__ float4 tiles[2][256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 x = in[i];
  for (int s = 0; s < steps; ++s) {
    tiles[s % 2][threadIdx.x] = x;
    cluster_sync();
    const float4 y = *in_block(&tiles[s % 2][threadIdx.x], (blockIdx.x + 1) % CLUSTER);
    x = make_float4(0.5f * (x.x + y.x), 0.5f * (x.y + y.y), 0.5f * (x.z + y.z), 0.5f * (x.w + y.w));
  }
  cluster_sync();
  out[i] = x;
}

// Each block multiplies its own STEPS pairs of packed 64 x 64 tiles, fed by bulk copies.
// launch: -k wgmma_batches --grid BLOCKS --block 128 --arg STEPS --arg 'f32[BLOCKS,4096]'
//   --arg 'f16[BLOCKS*STEPS,8192]=1'
extern "C" __global__ void wgmma_batches(int steps, float* out, const uint4* tiles) {
  __shared__ __align__(1024) uint4 ring[2][1024];
  __shared__ unsigned long long full[2];
  tiles += blockIdx.x * steps * 1024;
  for (int s = 0; s < 2 && threadIdx.x == 0; ++s) {
    set_up(&full[s]);
    start_bulk_load(ring[s], tiles + s * 1024, sizeof ring[s], &full[s]);
  }
  __syncthreads();
  auto descriptor = [](const uint4* first) {
    return in_shared(first) / 16 % 0x4000 | 64ull << 32 | 1ull << 62;
  };
  float d[32] = {};
#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
  for (int s = 0; s < steps; ++s) {
    wait_for(&full[s % 2], s / 2);
    asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
#pragma unroll
    for (int k = 0; k < 8; k += 2)
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {"
          "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
          "%24,%25,%26,%27,%28,%29,%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
          : SUMS
          : "l"(descriptor(&ring[s % 2][k])), "l"(descriptor(&ring[s % 2][512 + k]))
          : "memory");
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : SUMS::"memory");
    __syncthreads();
    if (threadIdx.x == 0 && s + 2 < steps)
      start_bulk_load(ring[s % 2], tiles + (s + 2) * 1024, sizeof ring[0], &full[s % 2]);
  }
#pragma unroll
  for (int j = 0; j < 32; ++j) out[(blockIdx.x * 32 + j) * 128 + threadIdx.x] = d[j];
}

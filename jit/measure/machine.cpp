// Plots the machine's curves, and reads the timing model's parameters off them.
#include <fmt/format.h>

#include <chrono>

#include "jit/measure/figures.hpp"
#include "jit/measure/survey.hpp"
#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/measure.hpp"
#include "ptxlab/tensor_map.hpp"

namespace ptxlab::jit {
namespace measure {
namespace {

constexpr const char* half_product = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";

class MachineSurvey : Survey {
 public:
  using Survey::Survey;

  CostTable run() {
    table = measure_forms(context, forms());
    data.zero();
    // The clock rises to its working rate during the first of these.
    const Elapsed spun = per_step({"spin", {gpu.sm_count, 32}, 20'000 * gpu.sm_count});
    megahertz = 1000 * spun.cycles / spun.nanoseconds;
    table.parameters["clock_mhz"] = std::round(megahertz / 5) * 5;
    latencies();
    bandwidths();
    contention();
    synchronisation();
    instructions();
    if (is_hopper) copies();
    launches();
    link();
    measure_sm(*this);
    measure_memory_system(*this);
    return std::move(table);
  }

 private:
  [[nodiscard]] std::vector<std::string> forms() const {
    return {"lop3.b32",
            "mad.lo.s32",
            "fma.rn.f32",
            "fma.rn.f64",
            "ex2.approx.ftz.f32",
            "cvt.f64.f32",
            "mma.sync.*.f32.f16.f16.f32",
            "mma.sync.*.f32.tf32.tf32.f32",
            "mma.sync.*.s32.s8.s8.s32",
            "mma.sync.*.f64",
            "wgmma.*.f32.f16.f16",
            "wgmma.*.f32.tf32.tf32",
            "wgmma.*.f32.e4m3.e4m3"};
  }

  void link_constants(unsigned bytes) const {
    std::vector<std::uint32_t> ring(16384);
    for (unsigned at = 0; at < bytes; at += 64) ring[at / 4] = (at + 64) % bytes;
    module.global<std::uint32_t>("constants").upload(ring);
  }

  [[nodiscard]] std::vector<unsigned> shared_sizes() const {
    return ladder(4 << 10, gpu.shared_per_block_optin);
  }

  void latencies() {
    const auto line = [](const char* name) {
      return Curve{std::string(latency_topic), name, "KiB", "cycles"};
    };
    const auto chase = [&](unsigned bytes) {
      launch({"link_lines", {gpu.sm_count, 1024}, 0, bytes / 128, 1}, 0);
      return cycles({"chase_global", {1, 1024}, 1024, bytes / 128});
    };
    plot(line("global"),
         ladder(4 << 10, std::min<std::uint64_t>(6ULL * gpu.l2_bytes, data.bytes()), 3), chase,
         1024);
    set("l1_latency", read_off(0));
    set("l2_latency", read_off(gpu.l2_bytes / 8192.0));
    set("dram_latency", read_off(1e9));
    const auto largest_within = [&](double cycles, double bytes) {
      double step = bytes / 2;
      while (step > bytes / 100) {
        bytes += chase(static_cast<unsigned>(bytes)) <= cycles ? step : -step;
        step /= 2;
      }
      return bytes;
    };
    const double l1_latency = read_off(0);
    const double l2_latency = read_off(gpu.l2_bytes / 8192.0);
    set("l1_kib", largest_within(std::lerp(l1_latency, l2_latency, 0.1), 256 << 10) / 1024);
    set("l2_kept", std::min(1.0, largest_within(1.25 * l2_latency, gpu.l2_bytes) / gpu.l2_bytes));
    plot(
        line("shared"), shared_sizes(),
        [&](unsigned bytes) { return cycles({"chase_shared", {1, 32, bytes}, 256, bytes, 1}); },
        1024);
    set("shared_latency", read_off(0));
    if (is_hopper) {
      plot(
          line("distributed shared"), shared_sizes(),
          [&](unsigned bytes) {
            return cycles({"chase_remote",
                           {.grid = 2, .block = 32, .shared_bytes = bytes, .cluster = 2},
                           256,
                           bytes,
                           1});
          },
          1024);
      set("remote_latency", read_off(0));
    }
    plot(
        line("constant"), ladder(1 << 10, 64 << 10),
        [&](unsigned bytes) {
          link_constants(bytes);
          return cycles({"chase_constant", {1, 32}, 1024, bytes});
        },
        1024);
    set("constant_latency", read_off(0));
    set("constant_miss_latency", read_off(32));
    set("constant_kib", last_below(1.5 * read_off(0)));

    // A load finds a copy in the near half of the L2, but an atomic must go to the line's home.
    constexpr unsigned lines = 1024;
    constexpr unsigned hops = 64;
    launch({"link_lines", {1, 1024}, 0, lines, 0}, 0);
    for (const bool is_atomic : {false, true}) {
      std::vector<KernelSpan> spans =
          spans_of({is_atomic ? "update_each_line" : "load_each_line", {1, 1}, 0, lines}, hops);
      std::ranges::sort(spans, {}, &KernelSpan::cycles);
      plot({"Near and far L2, from one SM", is_atomic ? "atomic" : "load", "percent of lines",
            "cycles"},
           {1, 10, 20, 30, 40, 45, 55, 60, 70, 80, 90, 99}, [&](unsigned percent) {
             const KernelSpan& span = spans[percent * lines / 100];
             return static_cast<double>(span.cycles) / hops;
           });
    }
    set("far_latency", read_off(70) - read_off(30));
  }

  void bandwidths() {
    const auto line = [](const char* name) {
      return Curve{"Bandwidth against footprint, with every SM at work", name, "KiB for each SM",
                   "bytes per cycle on each SM"};
    };
    const auto streaming = [&](const char* kernel, unsigned pieces) {
      return per_step(
          {kernel, {gpu.sm_count, 1024}, std::max((2 * pieces + 7) / 8 * 8, 256U), pieces});
    };
    for (const auto& [name, kernel] : {std::pair("global writes", "write_global"),
                                       {"global, through L1", "read_through_l1"},
                                       {"global, from L2", "read_from_l2"}}) {
      plot(
          line(name), ladder(1, all_pieces, 2),
          [&, own = kernel](unsigned pieces) {
            return piece_bytes / streaming(own, pieces).cycles;
          },
          1.0 / 16);
    }
    const double peak = gpu.peak_bytes_per_second() / 1e9 / gpu.sm_count;
    set("dram_one_way_efficiency",
        std::min(piece_bytes / streaming("read_from_l2", all_pieces).nanoseconds / peak, 1.0));
    set("dram_efficiency",
        std::min(2 * piece_bytes / streaming("copy_global", all_pieces / 2).nanoseconds / peak,
                 1.0));

    plot(
        line("shared"), shared_sizes(),
        [&](unsigned bytes) {
          return piece_bytes / cycles({"read_shared", {gpu.sm_count, 1024, bytes}, 64, bytes, 4});
        },
        1024);
    if (is_hopper) {
      plot(
          line("distributed shared"), shared_sizes(),
          [&](unsigned bytes) {
            // More than half of an SM's shared memory keeps the blocks on different SMs.
            return piece_bytes / cycles({"read_remote",
                                         {.grid = gpu.sm_count / 2 * 2,
                                          .block = 1024,
                                          .shared_bytes = gpu.shared_per_block_optin,
                                          .cluster = 2},
                                         64,
                                         bytes,
                                         4});
          },
          1024);
      set("remote_bytes", read_off(32));
    }
    plot(
        line("constant, broadcast"), ladder(1 << 10, 64 << 10),
        [&](unsigned bytes) {
          link_constants(bytes);
          return 4096 / cycles({"read_constant", {gpu.sm_count, 1024}, 128, bytes});
        },
        1024);
    set("constant_cycles", 128 / read_off(0));
    set("constant_miss_cycles", 128 / read_off(32));
  }

  void contention() {
    const auto conflicted = [&](unsigned threads, unsigned stride) {
      return cycles({"chase_shared", {1, threads, 8192}, 64, 8192, stride});
    };
    const std::vector<unsigned> strides = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 33};
    plot({"Bank conflicts", "latency", "stride in words", "cycles"}, strides,
         [&](unsigned stride) { return conflicted(32, stride); });
    plot({"Bank conflicts", "for each request of a full SM", "stride in words", "cycles"}, strides,
         [&](unsigned stride) { return conflicted(1024, stride) / 32; });
    set("wavefront_cycles", read_off(32) / 32);
    for (const bool is_float : {false, true}) {
      plot(
          {"Atomics in shared memory, in one warp", is_float ? "add.f32" : "add.u32",
           "lanes on each address", "cycles for each request"},
          ladder(1, 32), [&](unsigned lanes) {
            return cycles(
                {is_float ? "add_shared_floats" : "add_shared_integers", {1, 32, 4096}, 64, lanes});
          });
    }
    for (const unsigned apart : {4U, 128U}) {
      plot({"Atomics in global memory, from every SM",
            apart == 4 ? "consecutive words" : "one word in each line", "addresses",
            "lanes per cycle"},
           ladder(1, std::uint64_t{512} * gpu.sm_count), [&](unsigned addresses) {
             return 1024.0 * gpu.sm_count /
                    (per_step({"contend_global", {gpu.sm_count, 1024}, 32, addresses, apart})
                         .nanoseconds *
                     megahertz / 1000);
           });
    }
    set("atomic_cycles", 1 / read_off(1));
  }

  void synchronisation() {
    const auto by_warps = [&](const char* name, const char* kernel) {
      plot({"Barriers and shuffles", name, "warps", "cycles for each, in a chain"}, ladder(1, 32),
           [&](unsigned warps) { return cycles({kernel, {1, 32 * warps}, 64}); });
    };
    by_warps("bar.sync", "block_barriers");
    set("barrier_latency", read_off(1));
    set("barrier_cycles", (read_off(32) - read_off(16)) / 16);
    by_warps("shfl.sync", "shuffles");
    if (is_hopper) {
      by_warps("mbarrier", "mbarriers");
      plot({"Cluster barriers", "arrive and wait, with one warp in each block", "blocks", "cycles"},
           ladder(1, 8), [&](unsigned blocks) {
             return cycles(
                 {"cluster_barriers", {.grid = blocks, .block = 32, .cluster = blocks}, 64});
           });
    }
    plot({"Divergent branches", "a choice among 32 ways of 8 fma each", "ways taken by one warp",
          "cycles"},
         ladder(1, 32), [&](unsigned ways) { return cycles({"branches", {1, 32}, 64, ways}); });
  }

  void instructions() {
    const auto take = [&](const char* form, const char* latency, const char* lanes,
                          double factor = 1) {
      const FormCost* cost = table.find(form);
      if (cost != nullptr && latency != nullptr && cost->latency_cycles)
        set(latency, *cost->latency_cycles);
      if (cost != nullptr && lanes != nullptr && cost->lanes_per_cycle)
        set(lanes, *cost->lanes_per_cycle * factor);
    };
    take("fma.rn.f32", "arithmetic_latency", nullptr);
    take("fma.rn.f64", "double_latency", nullptr);
    take("lop3.b32", nullptr, "integer_lanes");
    take("mad.lo.s32", nullptr, "multiply_lanes");
    take("ex2.approx.ftz.f32", "special_latency", "special_lanes");
    take("cvt.f64.f32", nullptr, "wide_conversion_lanes");
    take("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16", nullptr, "wgmma_flops",
         2.0 * 64 * 256 * 16 / 128);
    take("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16", "wgmma_latency", nullptr);
    take(half_product, "tensor_latency", "tensor_flops", 2.0 * 16 * 8 * 16 / 32);

    std::map<std::pair<std::string, std::string>, std::vector<std::array<double, 2>>> lines;
    for (const auto& [form, cost] : table.forms) {
      unsigned m = 0;
      unsigned n = 0;
      unsigned k = 0;
      const std::vector<std::string_view> words = split(form, '.');
      const bool is_async = words[0] == "wgmma";
      if (words.size() < 7 || !cost.lanes_per_cycle) continue;
      const std::string shape(words[is_async ? 4 : 3]);
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
      if (std::sscanf(shape.c_str(), "m%un%uk%u", &m, &n, &k) != 3) continue;
      lines[{std::string(words[0]), std::string(words[is_async ? 6 : 7])}].push_back(
          {static_cast<double>(is_async ? n : m * n * k),
           rounded(*cost.lanes_per_cycle * 2 * m * n * k / (is_async ? 128 : 32))});
    }
    for (auto& [key, points] : lines) {
      std::ranges::sort(points);
      table.curves.push_back({key.first + " by shape", key.second,
                              key.first == "mma" ? "m x n x k" : "n", "flops per cycle on one SM",
                              points});
    }
  }

  void copies() {
    const auto bulk = [&](unsigned bytes, unsigned stages) {
      return cycles({"bulk_copies", {1, 32 * stages, bytes * stages}, 64, bytes}) / stages;
    };
    const std::vector<unsigned> sizes = ladder(128, gpu.shared_per_block_optin / 9);
    plot({"Latency of a bulk copy from L2", "one at a time", "bytes", "cycles"}, sizes,
         [&](unsigned bytes) { return bulk(bytes, 1); });
    set("bulk_latency", read_off(0));
    for (const unsigned stages : {1U, 8U}) {
      plot({"Bulk copies from L2 to one SM", fmt::format("{} in flight", stages), "bytes",
            "bytes per cycle"},
           sizes, [&](unsigned bytes) { return bytes / bulk(bytes, stages); });
    }
    set("bulk_bytes", read_off(1e9));
    for (const unsigned stages : {1U, 8U}) {
      plot({"Tiles of 4 KiB from L2 to one SM", fmt::format("{} in flight", stages),
            "bytes in a row of the box", "bytes per cycle"},
           ladder(16, 1024), [&](unsigned row) {
             const CUtensorMap map =
                 tensor_map(data, {ElementType::u32, {2048, 256}, {4096 / row, row / 4}});
             const Buffer<CUtensorMap> copy(context, std::span(&map, 1));
             return 4096 * stages /
                    cycles({"tile_copies",
                            {1, 32 * stages, 4096 * stages},
                            64,
                            4096 / row,
                            0,
                            copy.raw()});
           });
    }
  }

  static double host_us(const std::function<void()>& work) {
    std::vector<double> times;
    for (int i = 0; i < 9; ++i) {
      const auto start = std::chrono::steady_clock::now();
      work();
      times.push_back(
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
              .count());
    }
    return median_of(times);
  }

  void launches() {
    const unsigned blocks = 256 * gpu.sm_count;
    plot({"Starting empty blocks", "between two starts, on the whole GPU", "warps in a block",
          "cycles"},
         ladder(1, 32), [&](unsigned warps) {
           return (queued_us({2 * blocks, 32 * warps}, 2) - queued_us({blocks, 32 * warps}, 2)) *
                  megahertz / blocks;
         });
    set("block_cycles", read_off(1));
    plot({"Replacing an empty block", "with room for one on each SM", "warps in a block", "cycles"},
         ladder(1, 32), [&](unsigned warps) {
           const auto us = [&](unsigned rounds) {
             return queued_us({rounds * gpu.sm_count, 32 * warps, gpu.shared_per_block_optin}, 2);
           };
           return (us(128) - us(64)) * megahertz / 64;
         });
    set("block_latency", read_off(1));
    set("warp_start_cycles", (read_off(32) - read_off(1)) / 31);
    const std::vector<unsigned> grids = {1, 16, 256, 4096};
    plot({"Launching an empty kernel", "queued back to back", "blocks", "microseconds"}, grids,
         [&](unsigned grid) { return queued_us({grid, 128}, 64); });
    plot({"Launching an empty kernel", "launched and waited for", "blocks", "microseconds"}, grids,
         [&](unsigned grid) {
           return host_us([&] {
             launch({"nothing", {grid, 128}}, 0);
             context.synchronize();
           });
         });
  }

  void link() {
    const std::size_t most = std::min<std::size_t>(data.bytes(), 64 << 20);
    const PinnedBuffer<std::byte> pinned(context, most);
    std::vector<std::byte> pageable(most);
    std::vector<double> best;
    for (const std::span<std::byte> host : {std::span(pageable), pinned.span()}) {
      for (const bool to_gpu : {true, false}) {
        plot(
            {"Copies between host and GPU",
             fmt::format("{}, {}", host.data() == pageable.data() ? "pageable" : "pinned",
                         to_gpu ? "to the GPU" : "to the host"),
             "KiB", "GB/s"},
            ladder(4 << 10, most),
            [&](unsigned bytes) {
              const Memory part(context, data.raw(), bytes, {});
              return bytes / 1000.0 / host_us([&] {
                       to_gpu ? part.write(host.first(bytes)) : part.read(host.first(bytes));
                       context.synchronize();
                     });
            },
            1024);
        best.push_back(read_off(1e9));
      }
    }
    set("pageable_gb_per_s", (best[0] + best[1]) / 2);
    set("link_gb_per_s", (best[2] + best[3]) / 2);
    set("copy_latency_us", 4.096 / std::max(read_off(0), 1e-3));
  }
};

}  // namespace
}  // namespace measure

CostTable measure_machine(const Context& context) { return measure::MachineSurvey(context).run(); }

std::string model_file_text(const CostTable& table) {
  std::string text = fmt::format(
      "# Measured on the {}, with {}.\n"
      "# 'ptxlab model parameters' explains each, and gives those that are not measured.\n"
      "version = 1\n\n[\"{}\"]\n",
      table.card, table.software, table.gpu);
  for (const auto& [name, value] : table.parameters) text += fmt::format("{} = {}\n", name, value);
  return text;
}

}  // namespace ptxlab::jit

// The `.launch` format, which docs/capture.md describes.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>

#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/process.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::capture {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t format_version = 1;
constexpr std::uint64_t most_manifest_bytes = 64 << 20;
/// A block of zstd's has 4 bytes at least, and gives 128 KiB at most.
constexpr std::uint64_t best_ratio = 32 << 10;

[[noreturn]] void damaged(std::string_view cause) {
  fail(ErrorKind::input, "the capture is damaged: {}", cause);
}

class FrameWriter {
 public:
  FrameWriter() : bytes_(magic) {
    bytes_.append(reinterpret_cast<const char*>(&format_version), sizeof format_version);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
    // A library without threads refuses this, and works alone.
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_nbWorkers, static_cast<int>(usable_cores()));
  }

  void add(std::string_view part) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + ZSTD_compressBound(part.size()));
    const std::size_t size = ZSTD_compress2(context_.get(), &bytes_[start], bytes_.size() - start,
                                            part.data(), part.size());
    if (ZSTD_isError(size) != 0)
      fail(ErrorKind::usage, "cannot compress the capture: {}", ZSTD_getErrorName(size));
    bytes_.resize(start + size);
  }
  void add(const std::vector<Pointer>& pointers) {
    add({reinterpret_cast<const char*>(pointers.data()), pointers.size() * sizeof(Pointer)});
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string bytes_;
};

/// Goes through the frames' headings first, so that nothing is unpacked from a file that is cut
/// short or too large.
class FrameReader {
 public:
  FrameReader(std::string_view bytes, std::uint64_t most_bytes) {
    for (std::uint64_t total = 0; !bytes.empty();) {
      const std::size_t packed = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
      if (ZSTD_isError(packed) != 0) damaged("it is cut short, or a part of it is not zstd");
      const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), packed);
      if (size / best_ratio > packed) damaged("a part has an impossible size");
      if (total += size + sizeof(Region); total > most_bytes) {
        fail(ErrorKind::unsupported,
             "the capture unpacks to more than {} MiB, which is too much for this machine's memory",
             with_commas(most_bytes >> 20));
      }
      frames_.emplace_back(bytes.substr(0, packed), size);
      bytes.remove_prefix(packed);
    }
  }

  std::string next(std::uint64_t most_bytes = UINT64_MAX) {
    if (frames_.empty()) damaged("it is cut short");
    const auto [packed, size] = frames_.front();
    frames_.pop_front();
    if (size > most_bytes) damaged("a part is too large");
    std::string part(size, '\0');
    if (ZSTD_decompressDCtx(context_.get(), part.data(), size, packed.data(), packed.size()) !=
        size)
      damaged("a part does not match its checksum");
    return part;
  }

  std::vector<Pointer> next_pointers() {
    const std::string part = next();
    if (part.size() % sizeof(Pointer) != 0) damaged("a table of pointers has a wrong size");
    std::vector<Pointer> pointers(part.size() / sizeof(Pointer));
    std::ranges::copy(part, reinterpret_cast<char*>(pointers.data()));
    return pointers;
  }

  [[nodiscard]] bool done() const { return frames_.empty(); }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::deque<std::pair<std::string_view, std::uint64_t>> frames_;
};

std::uint64_t number_in(const Json& value, std::uint64_t most) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most)
    damaged("a number in its description is out of range");
  return value.get<std::uint64_t>();
}

Dim3 extent_in(const Json& value) {
  return {number_in(value.at(0), UINT32_MAX), number_in(value.at(1), UINT32_MAX),
          number_in(value.at(2), UINT32_MAX)};
}

Capture read_parts(FrameReader& frames) {
  const Json manifest = Json::parse(frames.next(most_manifest_bytes), [](int depth, auto, auto&) {
    if (depth > 8) damaged("its description is nested too deeply");
    return true;
  });
  Capture capture{.kernel = manifest.at("kernel"),
                  .gpu = manifest.at("gpu"),
                  .device = manifest.at("device"),
                  .config = {.grid = extent_in(manifest.at("grid")),
                             .block = extent_in(manifest.at("block")),
                             .shared_bytes = static_cast<std::uint32_t>(
                                 number_in(manifest.at("dynamic_shared_bytes"), UINT32_MAX)),
                             .cooperative = manifest.at("cooperative"),
                             .cluster = extent_in(manifest.at("cluster"))},
                  .has_results = manifest.at("has_results")};
  capture.ptx = frames.next();
  capture.cubin = frames.next();
  for (auto count = number_in(manifest.at("arguments"), UINT16_MAX); count != 0; --count)
    capture.arguments.push_back(frames.next(UINT16_MAX));
  capture.argument_pointers = frames.next_pointers();
  capture.memory_pointers = frames.next_pointers();
  for (const Json& entry : manifest.at("regions")) {
    Region& region = capture.regions.emplace_back(
        Region{number_in(entry.at("address"), INT64_MAX), entry.at("variable")});
    region.before = frames.next();
    region.after = frames.next(region.before.size());
    if (region.before.empty() || region.result().size() != region.before.size())
      damaged("a region of memory has a wrong size");
  }
  if (!frames.done()) damaged("it goes on after its last part");
  if (capture.kernel.empty() || (capture.ptx.empty() && capture.cubin.empty()))
    damaged("it has no kernel");
  return capture;
}

void check_pointer(const Capture& capture, const Pointer& pointer, const std::string* holder) {
  if (holder == nullptr || pointer.offset > holder->size() || holder->size() - pointer.offset < 8 ||
      pointer.target >= capture.regions.size())
    damaged("a pointer is out of place");
  const Region& target = capture.regions[pointer.target];
  if (word_at(*holder, pointer.offset) - target.address > target.before.size())
    damaged("a pointer misses its region");
}

std::uint64_t usable_memory() {
  // A replay keeps several copies, and the rest of the machine needs some too.
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2;
}

}  // namespace

std::uint64_t Capture::memory_bytes() const {
  std::uint64_t bytes = 0;
  for (const Region& region : regions) bytes += region.before.size();
  return bytes;
}

std::string encode(const Capture& capture) {
  const auto extent = [](const Dim3& size) { return Json{size.x, size.y, size.z}; };
  Json regions = Json::array();
  for (const Region& region : capture.regions)
    regions.push_back({{"address", region.address}, {"variable", region.variable}});
  const Json manifest = {{"kernel", capture.kernel},
                         {"gpu", capture.gpu},
                         {"device", capture.device},
                         {"grid", extent(capture.config.grid)},
                         {"block", extent(capture.config.block)},
                         {"cluster", extent(capture.config.cluster)},
                         {"dynamic_shared_bytes", capture.config.shared_bytes},
                         {"cooperative", capture.config.cooperative},
                         {"has_results", capture.has_results},
                         {"arguments", capture.arguments.size()},
                         {"regions", std::move(regions)}};
  FrameWriter frames;
  frames.add(manifest.dump(-1, ' ', false, Json::error_handler_t::replace));
  frames.add(capture.ptx);
  frames.add(capture.cubin);
  for (const std::string& argument : capture.arguments) frames.add(argument);
  frames.add(capture.argument_pointers);
  frames.add(capture.memory_pointers);
  for (const Region& region : capture.regions) {
    frames.add(region.before);
    frames.add(region.after);
  }
  return frames.take();
}

Capture decode(std::string_view bytes, std::uint64_t most_bytes) {
  constexpr std::size_t heading_bytes = magic.size() + sizeof format_version;
  if (!bytes.starts_with(magic))
    fail(ErrorKind::input, "it is not a capture, which 'ptxlab exec --capture' makes");
  if (bytes.size() < heading_bytes) damaged("it is cut short");
  if (const std::uint64_t version = word_at(bytes, magic.size()); version != format_version) {
    fail(ErrorKind::unsupported,
         "the capture's format is version {}, and this ptxlab reads only {}", version,
         format_version);
  }
  FrameReader frames(bytes.substr(heading_bytes), most_bytes);
  Capture capture;
  try {
    capture = read_parts(frames);
  } catch (const Json::exception&) {
    damaged("its description is not the JSON that is expected");
  }
  for (const Pointer& pointer : capture.argument_pointers) {
    const bool exists = pointer.holder < capture.arguments.size();
    check_pointer(capture, pointer, exists ? &capture.arguments[pointer.holder] : nullptr);
  }
  for (const Pointer& pointer : capture.memory_pointers) {
    const bool exists = pointer.holder < capture.regions.size();
    check_pointer(capture, pointer, exists ? &capture.regions[pointer.holder].before : nullptr);
  }
  return capture;
}

bool is_capture_file(const std::string& path) {
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(magic.size(), '\0');
  return file.number() >= 0 && ::read(file.number(), start.data(), start.size()) > 0 &&
         start == magic;
}

Capture read(const std::string& path) {
  // Of anything else, only enough is read to say why it is not a capture.
  const std::string bytes = is_capture_file(path)             ? read_file(path, usable_memory())
                            : access(path.c_str(), R_OK) == 0 ? std::string()
                                                              : read_file(path);
  return concerning(path, [&] { return decode(bytes, usable_memory()); });
}

std::shared_ptr<const Capture> load(const std::string& path) {
  constexpr std::size_t kept = 2;  // The two sides of a comparison.
  static std::mutex mutex;
  static std::deque<std::pair<std::string, std::shared_ptr<const Capture>>> recent;
  struct stat status{};
  stat(path.c_str(), &status);
  const std::string state = fmt::format("{} {} {} {}.{}", path, status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const std::scoped_lock lock(mutex);
  for (const auto& [known, capture] : recent) {
    if (known == state) return capture;
  }
  if (recent.size() == kept) recent.pop_front();
  return recent.emplace_back(state, std::make_shared<const Capture>(read(path))).second;
}

}  // namespace ptxlab::capture

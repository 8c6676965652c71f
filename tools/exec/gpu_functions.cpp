#include "tools/exec/gpu_functions.hpp"

#include <random>
#include <ranges>

#include "ptx/image/image.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::jit {

std::string_view GpuImage::bytes() const {
  return borrowed != nullptr ? ir::image_at(borrowed) : copy;
}

GpuFunctions::GpuFunctions(AgentLink& link)
    : link_(link), first_id_(std::uint64_t{std::random_device()()} << 32), recent_(1 << 18) {}

void GpuFunctions::add_image(GpuImage image) {
  const void* handle = image.handle;
  const std::scoped_lock lock(mutex_);
  images_[handle] = std::make_shared<GpuImage>(std::move(image));
}

void GpuFunctions::add_cubin(std::string_view cubin) {
  constexpr std::size_t kept = 256;  // A kernel is launched soon after its module is loaded.
  auto image = std::make_shared<GpuImage>(GpuImage{std::string(cubin)});
  const std::scoped_lock lock(mutex_);
  if (cubins_.size() == kept) cubins_.erase(cubins_.begin());
  cubins_.push_back(std::move(image));
}

void GpuFunctions::remove_image(const void* handle) {
  const std::scoped_lock lock(mutex_);
  const auto removed = images_.extract(handle);
  if (removed.empty()) return;
  GpuImage& image = *removed.mapped();
  image.borrowed = nullptr;
  if (image.id != 0) image.copy = std::string();
  for (const void* derived : image.derived) {
    images_.erase(derived);
    functions_.erase(derived);
  }
}

void GpuFunctions::add_alias(const void* alias, const void* original) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<GpuImage> image;
  if (const auto library = images_.find(original); library != images_.end()) {
    image = library->second;
    if (std::exchange(images_[alias], image) == image) return;
  } else if (const auto kernel = functions_.find(original); kernel != functions_.end()) {
    const Function function = kernel->second;
    if (std::exchange(functions_[alias], function) == function) return;
    image = function->image;
  }
  if (image) image->derived.push_back(alias);
}

void GpuFunctions::add_function(const void* function, const void* container, const char* name) {
  const std::scoped_lock lock(mutex_);
  const auto found = images_.find(container);
  const std::shared_ptr<GpuImage> image = found != images_.end() ? found->second : nullptr;
  Function& known = functions_[function];
  if (known && known->image == image && known->name == name) return;
  by_name_[name] = known = std::make_shared<GpuFunction>(GpuFunction{name, image});
  if (image) image->derived.push_back(function);
}

void GpuFunctions::announce(const Function& function) {
  if (function->id != 0) return;
  const std::string symbol = '\0' + function->name + '\0';
  for (const auto& cubin : cubins_ | std::views::reverse) {
    if (!function->image && contains(cubin->copy, symbol)) function->image = cubin;
  }
  announced_.push_back(function);
  function->id = first_id_ + announced_.size();
  GpuImage* image = function->image.get();
  if (image != nullptr && image->id == 0) {
    image->id = first_id_ + ++images_sent_;
    link_.send(AgentMessage::gpu_image, image->id, image->bytes());
  }
  link_.send(AgentMessage::gpu_function,
             FunctionMessage{function->id, image != nullptr ? image->id : 0, function->name});
}

std::shared_ptr<const GpuFunction> GpuFunctions::launching(const void* function, const char* name,
                                                           std::uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  Function& known = functions_[function];
  if (!known || (name != nullptr && known->name != name)) {
    if (name == nullptr) return nullptr;
    known = std::make_shared<GpuFunction>(GpuFunction{name});
  }
  if (known->id == 0) by_name_[known->name] = known;
  announce(known);
  recent_[correlation % recent_.size()] = {correlation, static_cast<std::uint32_t>(known->id)};
  return known;
}

std::uint64_t GpuFunctions::id_of(std::uint32_t correlation, const char* name) {
  const std::scoped_lock lock(mutex_);
  const Recent& recent = recent_[correlation % recent_.size()];
  // A kernel that another kernel launched has the correlation of that one.
  if (recent.number != 0 && recent.correlation == correlation &&
      announced_[recent.number - 1]->name == name)
    return first_id_ + recent.number;
  Function& known = by_name_[name];
  if (!known) known = std::make_shared<GpuFunction>(GpuFunction{name});
  announce(known);
  return known->id;
}

}  // namespace ptxlab::jit

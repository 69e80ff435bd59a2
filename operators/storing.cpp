#include <troupe/operators/storing.hpp>

#include <troupe/actors/engine.hpp>
#include <troupe/operators/files/paths.hpp>

#include <fmt/core.h>

#include <filesystem>

namespace troupe::detail {

void persist(Lineage& node, StorageLevel level, Code keeper) {
  const auto lock = node.lock();
  if (node.step.level == level) return;
  if (node.step.persisted()) {
    throw PlanError{fmt::format("{} is already persisted as {}; unpersist() it before asking for {}",
                                node.step.describe(), traits_of(node.step.level).name,
                                traits_of(level).name)};
  }
  node.step.level = level;
  node.step.code.keeper = std::move(keeper.op);
  ++node.step.code.revision;
  node.has_blocks = true;
}

void unpersist(Lineage& node) {
  const auto lock = node.lock();
  if (!node.step.persisted()) return;
  node.step.level = StorageLevel::none;
  node.counted.clear();
  node.engine()->release(node.step.id, true);
}

void request_checkpoint(Lineage& node, Preparation preparation) {
  const auto lock = node.lock();
  if (!std::exchange(node.wants_checkpoint, true)) node.preparations.push_back(std::move(preparation));
}

std::string make_checkpoint_folder(const std::string& parent) {
  std::string folder = fmt::format("{}/{}", local_path(parent), unique_token());
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    throw ConfigError{fmt::format("cannot make a checkpoint folder in {}: {}", parent, error.message())};
  return folder;
}

std::string checkpoint_path(const Lineage& node) {
  const std::string folder = node.engine()->checkpoint_folder();
  return folder.empty() ? folder : fmt::format("{}/rdd-{}", folder, node.step.id);
}

LineagePtr make_local_copy(const LineagePtr& node, Call call, Code passing, Code keeper) {
  LineagePtr copy = Lineage::make(node->engine(), call, std::move(passing), {node}, like_input);
  copy->step.irreplaceable = true;
  persist(*copy, StorageLevel::memory_and_disk_2, std::move(keeper));
  return copy;
}

void cut_to_local_copy(Lineage& node, const LineagePtr& copy, Code passing) {
  copy->cut({}, {}, std::nullopt);
  node.cut(std::move(passing), {copy}, std::nullopt);
}

}  // namespace troupe::detail

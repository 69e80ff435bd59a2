// Keeping partitions for later jobs: persist() and cache(), which keep the lineage, and checkpoints, which
// cut it.
#pragma once

#include <troupe/operators/collecting.hpp>
#include <troupe/operators/core/keeper.hpp>
#include <troupe/operators/files/object_records.hpp>

namespace troupe::detail {

void persist(Lineage& node, StorageLevel level, Code keeper);
void unpersist(Lineage& node);

// Adds the preparation, unless the node is already marked for a checkpoint.
void request_checkpoint(Lineage& node, Preparation preparation);
// A new folder for a context's checkpoints, inside `parent`.
std::string make_checkpoint_folder(const std::string& parent);
// Where this node's reliable checkpoint would go. Empty if the context has no checkpoint folder.
std::string checkpoint_path(const Lineage& node);

// A local checkpoint's blocks belong to a node of their own, so that unpersist() cannot take them.
LineagePtr make_local_copy(const LineagePtr& node, Call call, Code passing, Code keeper);
void cut_to_local_copy(Lineage& node, const LineagePtr& copy, Code passing);

template <class T>
class StoringOperators : public Transformations<T, StoringOperators<T>> {
 public:
  // Keeps each partition once a job has computed it. A level cannot change while it is set.
  Rdd<T> persist(StorageLevel level = StorageLevel::memory_only) const {
    detail::persist(*this->lineage(), level, keeper_code<T>());
    return this->self();
  }
  Rdd<T> cache() const { return persist(); }
  Rdd<T> unpersist() const {
    detail::unpersist(*this->lineage());
    return this->self();
  }
  StorageLevel storage_level() const {
    const auto lock = this->lineage()->lock();
    return this->lineage()->step.level;
  }

  // The next job that reads this RDD first writes it to the context's checkpoint folder, and its lineage is
  // then dropped. With no folder set, this is local_checkpoint().
  Rdd<T> checkpoint(Site site = {}) const {
    const std::string folder = checkpoint_path(*this->lineage());
    if (folder.empty()) return local_checkpoint(site);
    request_checkpoint(
        *this->lineage(), [folder, site](Action& action, const LineagePtr& node, std::function<void()> done) {
          write_checkpoint<T>(action, node, node, {"checkpoint", site}, folder, std::move(done));
        });
    return this->self();
  }

  // The same, into the block managers. With workers, each partition has two copies in different processes.
  Rdd<T> local_checkpoint(Site site = {}) const {
    request_checkpoint(*this->lineage(), [site](Action& action, const LineagePtr& node,
                                                std::function<void()> done) {
      const Call call{"local_checkpoint", site};
      const Code passing = make_code([](Opening at) { return at.input<T>(); });
      const LineagePtr copy = make_local_copy(node, call, passing, keeper_code<T>());
      action.run({count_root<T>(copy, call)}, [=, done = std::move(done)](std::vector<Block>& /*counts*/) {
        cut_to_local_copy(*node, copy, passing);
        done();
      });
    });
    return this->self();
  }

  bool is_checkpointed() const {
    const auto lock = this->lineage()->lock();
    return this->lineage()->step.checkpointed;
  }
  // The folder of a reliable checkpoint, once it has been written.
  std::optional<std::string> checkpoint_file() const {
    const auto lock = this->lineage()->lock();
    return this->lineage()->checkpoint_folder;
  }
};

}  // namespace troupe::detail

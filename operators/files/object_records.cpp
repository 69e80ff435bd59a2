#include <troupe/operators/files/object_records.hpp>

#include <troupe/operators/files/partition_table.hpp>

namespace troupe::detail {

Survey by_object_parts(std::string path, std::string schema) {
  return [path = std::move(path), schema = std::move(schema)] {
    return partition_each(list_object_parts(path, schema));
  };
}

ObjectReader open_object_part(Opening at, std::string_view schema) {
  const auto part = partition_entry<ObjectPart>(at);
  at.task.input_file = part.file.path;
  at.task.metrics.input_bytes += part.file.size;
  return {part, schema};
}

void cut_to_checkpoint(Lineage& node, Code reading, const std::string& folder, std::string_view schema) {
  node.cut(std::move(reading), {}, folder, make_partition_table(list_object_parts(folder, schema)));
}

}  // namespace troupe::detail

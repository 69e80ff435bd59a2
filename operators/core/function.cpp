#include <troupe/operators/core/function.hpp>

#include <troupe/actors/process/code_address.hpp>
#include <troupe/messages/error.hpp>

namespace troupe::detail {

void write_code_address(const void* code, Writer& out) {
  out.write_text(code == nullptr ? "" : encode_code_address(code));
}

void* read_code_address(Reader& in) {
  const auto encoded = decode<std::string>(in);
  return encoded.empty() ? nullptr : const_cast<void*>(decode_code_address(encoded));
}

void refuse_captured_addresses(const void* captures, std::size_t size) {
  for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= size; offset += sizeof(std::uintptr_t)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const char*>(captures) + offset, sizeof word);
    if (!points_into_process(word)) continue;
    throw PlanError{
        "a function captures an address in this process, which means nothing to a worker; pass the value "
        "with troupe::with(fn, value), or keep the stage in the driver with troupe::local(fn)"};
  }
}

}  // namespace troupe::detail

#include <troupe/actors/process/code_address.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace troupe::detail {
namespace {

struct Module {
  struct Segment {
    std::uintptr_t offset;
    std::size_t size;
  };

  bool has_code_at(std::uintptr_t offset) const {
    return std::ranges::any_of(code, [=](const Segment& s) { return offset - s.offset < s.size; });
  }

  std::string path;  // Empty for the executable.
  std::string id;    // In hexadecimal. Empty if it was linked without one.
  std::uintptr_t base = 0;
  std::vector<Segment> code;
};

std::string find_build_id(std::string_view notes, std::size_t alignment) {
  const auto aligned = [=](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t value_at = aligned(sizeof note + note.n_namesz);
    if (value_at + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      const std::span value{reinterpret_cast<const unsigned char*>(notes.data()) + value_at, note.n_descsz};
      return fmt::format("{:02x}", fmt::join(value, ""));
    }
    notes.remove_prefix(std::min(aligned(value_at + note.n_descsz), notes.size()));
  }
  return {};
}

Module describe(const dl_phdr_info& info) {
  Module module{.path = info.dlpi_name, .id = {}, .base = info.dlpi_addr, .code = {}};
  for (const auto& header : std::span{info.dlpi_phdr, info.dlpi_phnum}) {
    if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0)
      module.code.push_back({header.p_vaddr, header.p_memsz});
    if (header.p_type == PT_NOTE && module.id.empty())
      module.id = find_build_id({reinterpret_cast<const char*>(module.base + header.p_vaddr), header.p_memsz},
                                std::max<std::size_t>(header.p_align, 4));
  }
  return module;
}

// The loaded modules, the executable first. The list is read again only after a dlopen or dlclose.
std::shared_ptr<const std::vector<Module>> loaded_modules() {
  struct Cache {
    std::mutex mutex;
    unsigned long long changes = 0;
    std::shared_ptr<std::vector<Module>> modules;
    bool refilling = false;
  };
  static Cache& cache = *new Cache;  // Never destroyed: tasks may still be running while the process exits.
  const std::scoped_lock lock{cache.mutex};
  cache.refilling = false;
  const auto visit = [](dl_phdr_info* info, std::size_t, void*) {
    if (!cache.refilling) {
      const auto changes = info->dlpi_adds + info->dlpi_subs;
      if (std::exchange(cache.changes, changes) == changes && cache.modules) return 1;
      cache.modules = std::make_shared<std::vector<Module>>();
      cache.refilling = true;
    }
    cache.modules->push_back(describe(*info));
    return 0;
  };
  ::dl_iterate_phdr(visit, nullptr);
  return cache.modules;
}

const Module& module_of(const std::vector<Module>& modules, const void* code) {
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  const auto found =
      std::ranges::find_if(modules, [=](const Module& m) { return m.has_code_at(address - m.base); });
  if (found == modules.end())
    throw Error{fmt::format("{} is not a function of the executable or of a shared library", code)};
  return *found;
}

const std::string& id_of(const Module& module) {
  if (module.id.empty())
    throw Error{fmt::format("{} has no build id; link it with -Wl,--build-id",
                            module.path.empty() ? "the executable" : module.path)};
  return module.id;
}

}  // namespace

// The layout is the offset's eight bytes, then the build id.
std::string encode_code_address(const void* code) {
  const auto modules = loaded_modules();
  const Module& module = module_of(*modules, code);
  const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(code) - module.base;
  return std::string{reinterpret_cast<const char*>(&offset), sizeof offset} + id_of(module);
}

const void* decode_code_address(std::string_view encoded) {
  std::uint64_t offset = 0;
  const std::string_view id = encoded.substr(encoded.copy(reinterpret_cast<char*>(&offset), sizeof offset));
  if (id.empty() || id.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    throw Error{"a function's address is malformed"};
  const auto modules = loaded_modules();
  const auto module = std::ranges::find(*modules, id, &Module::id);
  if (module == modules->end())
    throw Error{
        fmt::format("a function lies in a library (build id {}) that this process has not loaded; "
                    "load it before the Context is made",
                    id)};
  if (!module->has_code_at(offset))
    throw Error{fmt::format("offset {:#x} is not in the code of build id {}", offset, id)};
  return reinterpret_cast<const void*>(module->base + offset);
}

std::string build_id() {
  constexpr std::size_t kDigits = 16;
  const auto modules = loaded_modules();
  // This function's address is not exported, so it cannot turn out to be a stub in the executable.
  const Module& library = module_of(*modules, reinterpret_cast<const void*>(&describe));
  return fmt::format("{}-{}", modules->front().id.substr(0, kDigits), library.id.substr(0, kDigits));
}

bool points_into_process(std::uintptr_t word) {
  constexpr std::uintptr_t kLowest = std::uintptr_t{1} << 32;
  constexpr std::uintptr_t kHighest = std::uintptr_t{1} << 48;
#if defined(__SANITIZE_ADDRESS__) && defined(__x86_64__)
  // The sanitizer maps all of the first 16 TiB, where timestamps and byte counts fall too.
  if (word < 0x1000'7fff'8000) return false;
#endif
  if (word < kLowest || word >= kHighest) return false;
  static const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  unsigned char resident = 0;
  return ::mincore(reinterpret_cast<void*>(word - word % page_size), 1, &resident) == 0;
}

}  // namespace troupe::detail

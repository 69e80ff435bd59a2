#include <troupe/shuffle/key_table.hpp>

namespace troupe::detail {

template class KeyTable<int>;
template class KeyTable<long>;
template class KeyTable<unsigned long>;
template class KeyTable<std::string>;
template class KeyTable<std::string_view>;

}  // namespace troupe::detail

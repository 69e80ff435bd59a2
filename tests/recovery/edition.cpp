// The one function in which the two executables differ.
namespace troupe::test {

const char* edition() { return EDITION; }

}  // namespace troupe::test

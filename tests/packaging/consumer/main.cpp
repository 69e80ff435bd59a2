#include <iostream>

#include "pipeline.hpp"

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  std::cout << ctx.workers().size() << " workers\n";
  print_word_counts(ctx, argv[1]);
}

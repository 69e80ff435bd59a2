// Prints each word of a file with its count, the commonest first:  wordcount FILE [HOW_MANY]
#include <troupe/troupe.hpp>

#include <cstdio>

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  char* rest = nullptr;
  const long long how_many = argc == 3 ? std::strtoll(argv[2], &rest, 10) : INT64_MAX;
  if (argc < 2 || argc > 3 || how_many < 1 || (rest != nullptr && *rest != '\0'))
    throw troupe::Error{"usage: wordcount FILE [HOW_MANY] [--troupe.help]"};

  auto counts = ctx.text_file(argv[1])
                    .flat_map([](std::string_view line) { return troupe::split(line); })
                    .map([](std::string_view word) { return std::pair{word, 1L}; })
                    .reduce_by_key(std::plus{});
  for (const auto& [word, n] : counts.top(how_many, [](const auto& kv) { return kv.second; })) {
    std::fwrite(word.data(), 1, word.size(), stdout);
    std::printf(" %ld\n", n);
  }
}

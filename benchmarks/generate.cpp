// Writes the file inputs of docs/workloads.md, and checks the output of the sort workload.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "common/input.hpp"
#include "common/results.hpp"

namespace bench {
namespace {

template <class Fill>
void write_lines(const std::string& path, u64 count, Fill fill) {
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(path, std::ios::binary);
  std::string line;
  for (u64 i = 0; i < count; ++i) {
    line.clear();
    fill(i, line);
    out << line << '\n';
  }
  out.close();
}

// The rank in base 13 (a-m) keeps words distinct; 0-6 letters from n-z vary their length.
std::string word(const Input& input, u64 rank) {
  std::string w;
  for (u64 k = rank; k; k /= 13) w += char('a' + k % 13);
  u64 x = input.stream(8)(rank);
  for (u64 pad = x % 7; pad; --pad) w += char('n' + (x /= 13) % 13);
  return w;
}

void write_wordcount(const Input& input) {
  std::vector<std::string> words;
  std::vector<u64> cumulative;
  u64 total = 0;
  for (u64 rank = 1; rank <= input.n(1e6); ++rank) {
    words.push_back(word(input, rank));
    cumulative.push_back(total += (u64{1} << 40) / rank);
  }
  write_lines(input.file("wordcount.txt"), input.n(5e6), [&](u64 i, std::string& line) {
    for (u64 j = 0; j < 12; ++j) {
      auto it = std::upper_bound(cumulative.begin(), cumulative.end(), input.stream(9)(12 * i + j) % total);
      if (j) line += ' ';
      line += words[it - cumulative.begin()];
    }
  });
}

void write_sort(const Input& input) {
  constexpr char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  write_lines(input.file("sort.txt"), input.n(5e6), [&](u64 i, std::string& line) {
    for (u64 j = 0; j < 11; ++j)
      for (u64 x = input.stream(10)(11 * i + j), k = 0; k < 9; ++k, x /= 62) line += alphabet[x % 62];
  });
}

void write_pagerank(const Input& input) {
  const u64 v = input.n(5e5);
  write_lines(input.file("pagerank.txt"), input.n(5e6), [&](u64 i, std::string& line) {
    u64 src = i, dst = (i + 1) % v;
    if (i >= v) {
      u64 a = input.stream(11)(i) % v, b = input.stream(12)(i) % v;
      src = (a * a / v * 2654435761 + v / 2) % v;
      dst = b * b / v * b / v * 2654435761 % v;
    }
    line = std::to_string(src) + ' ' + std::to_string(dst);
  });
}

void write_inputs(const Input& input) {
  std::filesystem::create_directories(input.data_folder);
  std::filesystem::remove(input.file("stamp"));
  write_wordcount(input);
  write_sort(input);
  write_pagerank(input);
  std::ofstream(input.file("stamp")) << input.scale << ' ' << input.seed << '\n';
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc == 3 && argv[1] == std::string("check-sort")) {
    std::cout << bench::describe_sorted_output(argv[2]) << '\n';
  } else if (argc == 4) {
    bench::write_inputs({.scale = std::stod(argv[2]), .seed = std::stoull(argv[3]), .data_folder = argv[1]});
  } else {
    std::cerr << "usage: generate_inputs DIR SCALE SEED | generate_inputs check-sort DIR\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << "generate_inputs: " << error.what() << '\n';
  return 1;
}

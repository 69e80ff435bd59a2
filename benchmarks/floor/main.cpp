// Runs one workload once and prints a JSON line.
#include <unistd.h>

#include <iostream>
#include <map>
#include <string>

#include "common/measure.hpp"
#include "floor/workloads.hpp"

int main(int argc, char** argv) try {
  using namespace bench::floor;
  const std::map<std::string, std::string (*)(const bench::Input&)> workloads = {
      {"wordcount", wordcount}, {"sort", sort},         {"reduce", reduce}, {"group", group},
      {"join", join},           {"pagerank", pagerank}, {"kmeans", kmeans}, {"topk", topk}};
  if (argc != 5 || !workloads.contains(argv[1])) {
    std::cerr << "usage: floor_workloads wordcount|sort|reduce|group|join|pagerank|kmeans|topk SCALE SEED "
                 "DATA_DIR\n";
    return 2;
  }
  const bench::Input input{.scale = std::stod(argv[2]), .seed = std::stoull(argv[3]), .data_folder = argv[4]};
  const bench::Outcome outcome = bench::run_once(input, workloads.at(argv[1]));
  bench::print_report(argv[1], outcome, {getpid()});
} catch (const std::exception& error) {
  std::cerr << "floor_workloads: " << error.what() << '\n';
  return 1;
}

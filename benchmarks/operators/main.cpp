// Times every operator in nanoseconds per record:  operator_table RECORDS [FILTER] [--troupe.NAME=VALUE...]
#include "table.hpp"

#include <CLI/CLI.hpp>

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  bench::Table::Options options;
  CLI::App app{"Times every operator beside a plain loop. It also takes --troupe.* flags."};
  app.add_option("records", options.records)->required()->check(CLI::Range(100, 1'000'000'000));
  app.add_option("filter", options.filter,
                 "A regular expression for KEY/SPREAD/OPERATOR, such as integer/many/.*join");
  app.add_flag("--without-loops", options.without_loops, "Time only Troupe");
  CLI11_PARSE(app, argc, argv);

  bench::Table table{ctx, options};
  bench::time_integers(table);
  bench::time_strings(table);
  bench::time_structs(table);
  table.print_slowest();
}

// A tour of the API. It prints examples/data/tour.txt, on any number of threads or workers.
#include <troupe/troupe.hpp>

#include <iostream>

// A plain struct is a record as it stands.
struct Sale {
  int shop;
  std::string fruit;
  int crates;
};

using Sales = troupe::Rdd<Sale>;

void show(std::string_view title, const std::ranges::range auto& values) {
  std::cout << title << ':';
  for (const auto& value : values) {
    if constexpr (requires { value.second; })
      std::cout << ' ' << value.first << '=' << value.second;
    else
      std::cout << ' ' << value;
  }
  std::cout << '\n';
}

// Transformations only describe a dataset. An action computes as much of it as it needs.
void laziness(const troupe::Context& ctx) {
  auto squares = ctx.range(1, 1'000'000'000).map([](std::int64_t n) { return n * n; });
  show("odd squares", squares.filter([](std::int64_t n) { return n % 2 == 1; }).take(5));
}

// Pairs are reduced, joined and sorted by their first member.
void keys(const troupe::Context& ctx, const Sales& sales) {
  auto by_shop = sales.map([](const Sale& sale) { return std::pair{sale.shop, sale.crates}; })
                     .reduce_by_key(std::plus{});
  auto towns = ctx.parallelize<std::pair<int, std::string>>({{1, "Oslo"}, {2, "Lima"}, {3, "Accra"}});
  show("crates by town", towns.join(by_shop).values().sort_by_key().collect());
}

void numbers(const Sales& sales) {
  auto crates = sales.map(&Sale::crates);
  const auto stats = crates.stats();
  std::cout << "crates: " << stats.count() << " sales, mean " << stats.mean() << ", most " << stats.max()
            << '\n';
  show("histogram", crates.histogram(3).counts);
}

// A function may capture numbers and handles. Anything else goes beside it, through with().
void shared_values(const troupe::Context& ctx, const Sales& sales) {
  const auto scope = ctx.scope();
  const auto prices = scope.broadcast(std::map<std::string, int>{{"fig", 30}, {"lime", 12}, {"pear", 20}});
  const auto left_out = scope.accumulator(0);
  const auto takings = [prices, left_out](const Sale& sale, const std::string& recalled) {
    if (sale.fruit != recalled) return sale.crates * prices.value().at(sale.fruit);
    left_out.add(1);
    return 0;
  };
  std::cout << "takings: " << sales.map(troupe::with(takings, "lime")).sum() << '\n';
  std::cout << "sales left out: " << left_out.value() << '\n';
}

// A failed task is tried again. When that does not help, the action throws.
void failures(const troupe::Context& ctx, const Sales& sales) {
  ctx.faults().fail_next_tasks(2);
  std::cout << "sales, after two failed tasks: " << sales.count() << '\n';
  try {
    sales.for_each([](const Sale& sale) {
      if (sale.crates > 8) throw troupe::Fatal{"too heavy"};
    });
  } catch (const troupe::JobError& error) {
    const std::string_view text = error.what();  // It also names the line above, and the partition.
    std::cout << "a job failed: " << text.substr(text.find("too heavy")) << '\n';
  }
}

// Every action can also start a Job, and return at once.
void jobs(const troupe::Context& ctx, const Sales& sales) {
  const auto endless = ctx.range(0, INT64_MAX).async({.name = "the long count"}).count();
  endless.cancel();
  std::cout << "sales, counted in the background: " << sales.async({.priority = 1}).count().get() << '\n';
  try {
    endless.get();
  } catch (const troupe::Cancelled& error) {
    std::cout << error.what() << '\n';
  }
}

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  if (argc != 1) throw troupe::Error{"usage: tour [--troupe.help]"};
  const std::vector<Sale> records{{1, "fig", 3}, {2, "pear", 9}, {1, "lime", 4},
                                  {3, "fig", 1}, {2, "lime", 2}, {3, "pear", 5}};
  const Sales sales = ctx.parallelize(records, 3).cache();

  laziness(ctx);
  keys(ctx, sales);
  numbers(sales);
  shared_values(ctx, sales);
  failures(ctx, sales);
  jobs(ctx, sales);
}

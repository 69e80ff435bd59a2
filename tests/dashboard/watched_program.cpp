// A user's program for the tests to watch. Each line of input, "PARTITIONS NAME", runs one job. The name is
// given to the job, an RDD and an accumulator, and is the message of an error in the first attempt.
#include <troupe/troupe.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const troupe::Context context{argc, argv};
  int partitions = 0;
  for (std::string name; std::getline(std::cin >> partitions >> std::ws, name);) {
    const auto seen = context.accumulator(std::int64_t{0}, name);
    const auto count_or_throw = [seen](std::int64_t number, const std::string& message) {
      if (number == 0 && troupe::this_task().attempt() == 0) throw std::runtime_error{message};
      seen.add(1);
      return number;
    };
    auto numbers = context.range(0, partitions, 1, partitions).map(troupe::with(count_or_throw, name));
    numbers.set_name(name);
    const std::int64_t count = numbers.async({.name = name}).count().get();
    std::cout << "counted " << count << std::endl;
  }
}

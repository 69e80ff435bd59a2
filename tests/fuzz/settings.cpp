// Any flags are taken out of argv or refused. They are only parsed, so no address or path in them is used.
#include "harness.hpp"

#include <troupe/actors/settings.hpp>

void fuzz(FuzzedDataProvider& input) {
  std::vector<std::string> words{"program"};
  while (input.remaining_bytes() > 0) {
    const char* start =
        input.PickValueInArray({"", "--troupe.", "--troupe.memory=", "--troupe.threads=", "--troupe.ui=",
                                "--troupe.worker-timeout=", "--troupe.listen=", "--troupe.chaos="});
    if (words.emplace_back(start + input.ConsumeRandomLengthString()).starts_with("--troupe.help"))
      return;  // It exits.
  }
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  int argc = static_cast<int>(words.size());
  troupe::detail::read_settings(argc, argv.data(), {});
  require(argc >= 1 && argv.at(argc) == nullptr);
}

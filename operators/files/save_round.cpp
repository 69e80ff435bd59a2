#include <troupe/operators/files/save_round.hpp>

#include <troupe/messages/codec.hpp>

namespace troupe::detail {

void run_save(Action& action, const Save& save, std::function<void()> then) {
  const auto output = std::make_shared<StagedOutput>(save.destination);
  action.run({save.make_root(output->place())},
             [output, layout = save.layout, then = std::move(then)](std::vector<Block>& results) {
               std::vector<WrittenPart> parts(results.size());
               std::ranges::transform(results, parts.begin(), from_block<WrittenPart>);
               output->publish(parts, layout(parts));
               then();
             });
}

}  // namespace troupe::detail

#include <troupe/actors/jobs/lineage.hpp>

#include <troupe/actors/engine.hpp>
#include <troupe/messages/codec.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

namespace troupe::detail {
namespace {

// A stage's operators call each other, so their number is bounded by the stack.
void check_depth(const Plan& plan) {
  std::vector<std::uint32_t> depths;
  for (const Step& step : plan.steps) {
    std::uint32_t depth = 0;
    for (const Step* input : step.inputs) {
      if (input->kind != StepKind::shuffle) depth = std::max(depth, depths[input - plan.steps.data()]);
    }
    if (depth > kDeepestStage) {
      throw PlanError{
          fmt::format("{} is more than {} operators deep within one stage; checkpoint along the way, or use "
                      "union_all for many unions",
                      step.describe(), kDeepestStage)};
    }
    depths.push_back(depth + 1);
  }
}

// Nothing can take a new reference to a node that only its readers refer to, so this stays true.
void mark_held(Plan& plan, const std::vector<LineagePtr>& nodes) {
  std::vector<long> known(nodes.size(), 1);  // The list itself has one reference to each.
  for (const Step& step : plan.steps) {
    for (const Step* input : step.inputs) ++known[input - plan.steps.data()];
  }
  for (std::size_t i = 0; i + 1 < nodes.size(); ++i) plan.steps[i].held = nodes[i].use_count() > known[i];
}

// Not one that depends on sampled bounds, or on captures that cannot be compared.
bool is_plain_function(const Lineage& placer) {
  return placer.inputs.empty() && placer.step.code.prepared.empty() && !placer.step.needs.driver;
}

}  // namespace

LineagePtr Lineage::make(std::shared_ptr<Engine> engine, Call call, Code code, std::vector<LineagePtr> inputs,
                         Resolver resolver, StepKind kind) {
  engine->check_open();
  for (const LineagePtr& input : inputs) {
    if (input->engine_ != engine)
      throw PlanError{fmt::format("{}: the RDDs belong to different contexts", call.name)};
  }
  auto node = std::make_shared<Lineage>(std::move(engine));
  node->step.id = new_data_id();
  node->step.name = call.name;
  node->step.file = call.site.file;
  node->step.line = call.site.line;
  node->step.kind = kind;
  node->step.needs = code.needs;
  node->step.code.op = std::move(code.op);
  node->inputs = std::move(inputs);
  node->resolver_ = std::move(resolver);
  return node;
}

LineagePtr Lineage::make_source(std::shared_ptr<Engine> engine, Call call, Code code, Survey survey) {
  LineagePtr node = make(std::move(engine), call, std::move(code), {}, nullptr);
  node->survey_ = std::move(survey);
  return node;
}

Lineage::~Lineage() {
  if (in_driver) engine_->node().blocks.remove(step.id, false);
  if (was_planned && (has_blocks || engine_->members().has_had_workers())) engine_->release(step.id);

  // The outermost destructor frees the inputs one by one, so that a long chain does not nest.
  thread_local std::vector<LineagePtr>* doomed = nullptr;
  if (doomed != nullptr) {
    std::ranges::move(inputs, std::back_inserter(*doomed));
    return;
  }
  doomed = &inputs;
  while (!inputs.empty()) {
    const LineagePtr last = std::move(inputs.back());
    inputs.pop_back();
  }
  doomed = nullptr;
}

std::unique_lock<std::mutex> Lineage::lock() const {
  engine_->check_open();
  return std::unique_lock{engine_->lineage_mutex()};
}

std::unique_lock<std::mutex> Lineage::lock_surveyed() {
  auto locked = lock();
  for (const LineagePtr& source : unsurveyed_sources()) {
    const Survey survey = source->survey_;
    if (!survey) continue;
    locked.unlock();
    Resolver resolver = survey();
    locked.lock();
    if (std::exchange(source->survey_, nullptr)) source->resolver_ = std::move(resolver);
  }
  return locked;
}

// Whatever lies behind a resolved node has been surveyed.
std::vector<LineagePtr> Lineage::unsurveyed_sources() {
  std::vector<LineagePtr> sources;
  std::unordered_set<const Lineage*> seen;
  for (std::vector<Lineage*> stack{this}; !stack.empty();) {
    Lineage* node = stack.back();
    stack.pop_back();
    if (node->resolved_ || !seen.insert(node).second) continue;
    if (node->survey_) sources.push_back(node->shared_from_this());
    for (auto input = node->inputs.rbegin(); input != node->inputs.rend(); ++input)
      stack.push_back(input->get());
  }
  return sources;
}

void Lineage::resolve_inputs() {
  if (resolved_) return;
  for (const LineagePtr& input : inputs) walk(input);
  resolve_alone();
}

void Lineage::resolve_alone() {
  if (resolved_) return;
  if (resolver_) resolver_(*this);
  resolver_ = nullptr;
  resolved_ = true;
}

PartitionIndex Lineage::partitions() {
  const auto locked = lock_surveyed();
  resolve_inputs();
  return step.partitions;
}

std::optional<Partitioner> Lineage::resolved_partitioner() {
  const auto locked = lock_surveyed();
  resolve_inputs();
  return partitioner;
}

void Lineage::set_prepared(Block prepared) {
  const auto locked = lock();
  step.code.prepared = std::move(prepared);
  ++step.code.revision;
}

void Lineage::cut(Code code, std::vector<LineagePtr> new_inputs, std::optional<std::string> folder,
                  Block prepared) {
  const auto locked = lock();
  std::swap(step.code.op, code.op);
  inputs.swap(new_inputs);
  step.code.prepared = std::move(prepared);
  ++step.code.revision;
  step.needs = code.needs;
  step.mapping = Mapping::same;
  step.checkpointed = true;
  checkpoint_folder = std::move(folder);
}

std::vector<LineagePtr> Lineage::walk(const LineagePtr& root) {
  std::vector<LineagePtr> listed;
  std::unordered_set<const Lineage*> seen{root.get()};
  std::vector<std::pair<const LineagePtr*, std::size_t>> path{{&root, 0}};
  while (!path.empty()) {
    const LineagePtr& node = *path.back().first;
    if (path.back().second == node->inputs.size()) {
      node->resolve_alone();
      listed.push_back(node);
      path.pop_back();
    } else if (const LineagePtr& input = node->inputs[path.back().second++];
               seen.insert(input.get()).second) {
      path.emplace_back(&input, 0);
    }
  }
  return listed;
}

std::vector<LineagePtr> resolve(const LineagePtr& root) {
  // Resolving may give an exchange its placer as a second input, after the exchange was listed.
  const bool was_resolved = root->resolved_;
  std::vector<LineagePtr> nodes = Lineage::walk(root);
  const bool has_placers = std::ranges::any_of(nodes, [](const LineagePtr& node) {
    return node->step.kind == StepKind::shuffle && node->inputs.size() > 1;
  });
  return was_resolved || !has_placers ? nodes : Lineage::walk(root);
}

std::shared_ptr<Plan> make_plan(const std::vector<LineagePtr>& nodes) {
  auto plan = std::make_shared<Plan>();
  plan->id = new_data_id();
  plan->steps.reserve(nodes.size());
  std::unordered_map<const Lineage*, const Step*> steps;
  for (const LineagePtr& node : nodes) {
    node->was_planned = true;
    Step& step = plan->steps.emplace_back(node->step);
    for (const LineagePtr& input : node->inputs) step.inputs.push_back(steps.at(input.get()));
    if (node->sliced_by_placer) step.slicing.slices = from_block<Bucket>(step.inputs[1]->code.prepared);
    steps.emplace(node.get(), &step);
  }
  check_depth(*plan);
  mark_held(*plan, nodes);
  return plan;
}

bool Partitioner::operator==(const Partitioner& other) const {
  if (partitions != other.partitions) return false;
  if (placer == other.placer) return true;
  if (!placer || !other.placer || !is_plain_function(*placer) || !is_plain_function(*other.placer))
    return false;
  Writer ours;
  Writer theirs;
  return placer->step.code.op->encode(ours) == other.placer->step.code.op->encode(theirs) &&
         ours.view() == theirs.view();
}

std::string describe_lineage(const LineagePtr& root) {
  const auto locked = root->lock_surveyed();
  std::vector<LineagePtr> nodes = resolve(root);
  std::erase_if(nodes, [](const LineagePtr& node) { return node->step.kind == StepKind::placer; });
  std::string text;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Step& step = (*at)->step;
    text += fmt::format("({}) #{} {}", step.partitions, step.id, step.describe());
    if (step.kind != StepKind::records)
      text += step.kind == StepKind::shuffle ? " [shuffle]" : " [already partitioned]";
    if (step.persisted()) text += fmt::format(" [{}]", traits_of(step.level).name);
    if (step.checkpointed) text += " [checkpoint]";
    for (const char* separator = " <-"; const LineagePtr& input : (*at)->inputs) {
      if (input->step.kind != StepKind::placer)
        text += fmt::format("{} #{}", std::exchange(separator, ","), input->step.id);
    }
    text += '\n';
  }
  return text;
}

}  // namespace troupe::detail

#include <troupe/actors/plan_transfer.hpp>

#include <troupe/actors/process/code_address.hpp>
#include <troupe/messages/error.hpp>

namespace troupe::detail {
namespace {

class BrokenOperator final : public Operator {
 public:
  explicit BrokenOperator(std::string reason) : reason_{std::move(reason)} {}
  std::unique_ptr<Product> open(const Step& /*step*/, PartitionIndex /*partition*/,
                                Task& /*task*/) const override {
    throw Fatal{"a worker cannot load this operator: " + reason_};
  }
  Factory encode(Writer& /*out*/) const override { throw Error{reason_}; }

 private:
  std::string reason_;
};

void write_operator(const Operator* op, Writer& out) {
  Writer values;
  out.write_text(op == nullptr ? "" : encode_code_address(reinterpret_cast<const void*>(op->encode(values))));
  out.write_text(values.view());
}

std::shared_ptr<const Operator> read_operator(Reader& in) {
  const std::string_view factory = in.read_text();
  Reader values{in.read_text()};
  if (factory.empty()) return nullptr;
  try {
    return reinterpret_cast<Operator::Factory>(const_cast<void*>(decode_code_address(factory)))(values);
  } catch (const std::exception& error) {
    return std::make_shared<BrokenOperator>(error.what());
  }
}

}  // namespace

Block PlanSender::write(const Plan& plan, wire::Plan::Builder out) {
  Writer body;
  out.setId(plan.id);
  fill_list(out.initSteps(plan.steps.size()), plan.steps,
            [&](wire::Plan::Step::Builder entry, const Step& step) {
              entry.setId(step.id);
              entry.setName(to_text(step.name));
              entry.setLabel(to_text(step.label));
              entry.setFile(to_text(step.file));
              entry.setLine(step.line);
              entry.setKind(static_cast<std::uint8_t>(step.kind));
              entry.setMapping(static_cast<std::uint8_t>(step.mapping));
              entry.setLevel(static_cast<std::uint8_t>(step.level));
              entry.setIrreplaceable(step.irreplaceable);
              entry.setPartitions(step.partitions);
              entry.setSlicedPartitions(step.slicing.partitions);
              entry.setSlices(step.slicing.slices);
              auto inputs = entry.initInputs(step.inputs.size());
              for (unsigned i = 0; i < inputs.size(); ++i) inputs.set(i, step.inputs[i] - plan.steps.data());

              const auto known = revisions_.find(step.id);
              if (known != revisions_.end() && known->second == step.code.revision) return;
              entry.setBringsCode(true);
              write_operator(step.needs.driver ? nullptr : step.code.op.get(), body);
              write_operator(step.code.keeper.get(), body);
              body.write_text(step.code.prepared.view());
            });
  for (const Step& step : plan.steps) revisions_[step.id] = step.code.revision;
  return body.finish();
}

std::shared_ptr<const Plan> PlanReceiver::read(wire::Plan::Reader in, const Block& body) {
  const auto plan = std::make_shared<Plan>();
  plan->id = in.getId();
  plan->steps.reserve(in.getSteps().size());
  Reader code{body.view()};
  for (const auto entry : in.getSteps()) {
    Step step;
    step.id = entry.getId();
    step.name = to_string(entry.getName());
    step.label = to_string(entry.getLabel());
    step.file = to_string(entry.getFile());
    step.line = entry.getLine();
    step.kind = static_cast<StepKind>(entry.getKind());
    step.mapping = static_cast<Mapping>(entry.getMapping());
    step.level = static_cast<StorageLevel>(entry.getLevel());
    step.irreplaceable = entry.getIrreplaceable();
    step.partitions = entry.getPartitions();
    step.slicing = {entry.getSlicedPartitions(), entry.getSlices()};
    for (const std::uint32_t input : entry.getInputs()) step.inputs.push_back(&plan->steps.at(input));
    if (entry.getBringsCode())
      code_[step.id] = {read_operator(code), read_operator(code), Block::copy_of(code.read_text())};
    step.code = code_.at(step.id);
    plan->steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace troupe::detail

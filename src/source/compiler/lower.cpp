// Turns a function of LLVM into scalar instructions. What only renames or regroups scalars, as a
// cast of a pointer or a swizzle does, takes none.

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "source/compiler/unit.hpp"

namespace errbound::source {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using Code = llvm::Instruction;

/// Puts scalar variables in registers. Each starts from a frozen `undef`, since LLVM would choose
/// a convenient value for a plain one.
void promote_variables(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> variables;
  for (Code& code : function.getEntryBlock()) {
    auto* variable = dyn_cast<llvm::AllocaInst>(&code);
    if (variable != nullptr && llvm::isAllocaPromotable(variable)) variables.push_back(variable);
  }
  for (llvm::BasicBlock& block : function) {
    for (Code& code : block) {
      auto* declaration = dyn_cast<llvm::DbgDeclareInst>(&code);
      if (declaration == nullptr || declaration->getVariable()->isParameter()) continue;
      auto* variable = llvm::dyn_cast_or_null<llvm::AllocaInst>(declaration->getAddress());
      if (std::ranges::count(variables, variable) == 0) continue;
      llvm::IRBuilder<> builder(declaration);
      llvm::Value* unset = llvm::UndefValue::get(variable->getAllocatedType());
      builder.CreateStore(builder.CreateFreeze(unset), variable);
    }
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(variables, dominators);
}

/// Op::offset extends a sign by itself.
bool is_only_an_index(const Code& code) {
  return llvm::isa<llvm::SExtInst>(code) && llvm::all_of(code.users(), [](const llvm::User* user) {
           return llvm::isa<llvm::GetElementPtrInst>(user);
         });
}

Term compared(llvm::CmpInst::Predicate predicate, Term a, Term b) {
  using Compare = llvm::CmpInst;
  a = a.with_sign(Compare::isSigned(predicate));
  b = b.with_sign(a.type.is_signed);
  switch (predicate) {
    case Compare::FCMP_FALSE:
      return a.emitter->constant(boolean, 0);
    case Compare::FCMP_ONE:
      return less(a, b) | less(b, a);
    case Compare::FCMP_ORD:
      return equal(a, a) & equal(b, b);
    case Compare::FCMP_OEQ:
    case Compare::ICMP_EQ:
      return equal(a, b);
    case Compare::FCMP_OLT:
    case Compare::ICMP_SLT:
    case Compare::ICMP_ULT:
      return less(a, b);
    case Compare::FCMP_OLE:
      return at_most(a, b);
    case Compare::FCMP_OGT:
    case Compare::FCMP_OGE:
    case Compare::ICMP_SGT:
    case Compare::ICMP_UGT:
      return compared(Compare::getSwappedPredicate(predicate), b, a);
    default:
      return ~compared(Compare::getInversePredicate(predicate), a, b);
  }
}

Term combined(unsigned opcode, Term a, Term b, Language language) {
  a = a.with_sign(opcode == Code::SDiv || opcode == Code::SRem || opcode == Code::AShr);
  // C leaves longer shifts undefined. CPUs cut the count, and NVIDIA's GPUs shift everything out.
  if (Code::isShift(opcode) && language != Language::cuda && a.type.bits >= 32) {
    b = b & b.like(a.type.bits - 1);
  }
  switch (opcode) {
    case Code::Add:
    case Code::FAdd:
      return a + b;
    case Code::Sub:
    case Code::FSub:
      return a - b;
    case Code::Mul:
    case Code::FMul:
      return a * b;
    case Code::SDiv:
    case Code::UDiv:
    case Code::FDiv:
      return a / b;
    case Code::FRem:
      return apply(Binary::fmod, a, b);
    case Code::Shl:
      return a << b;
    case Code::LShr:
    case Code::AShr:
      return a >> b;
    case Code::And:
      return a & b;
    case Code::Or:
      return a | b;
    case Code::Xor:
      return a ^ b;
    default:
      return integer(Op::remainder, a, b);
  }
}

Term read_modify_write(const llvm::AtomicRMWInst& code, Term address, Term operand) {
  using Change = llvm::AtomicRMWInst;
  const Change::BinOp kind = code.getOperation();
  if (kind == Change::Nand) throw Unsupported{"an atomic nand"};
  if (kind == Change::Sub || kind == Change::FSub) operand = -operand;
  const Atomic own = kind == Change::Xchg                          ? Atomic::exchange
                     : kind == Change::And                         ? Atomic::bit_and
                     : kind == Change::Or                          ? Atomic::bit_or
                     : kind == Change::Xor                         ? Atomic::bit_xor
                     : kind == Change::Min || kind == Change::UMin ? Atomic::min
                     : kind == Change::Max || kind == Change::UMax ? Atomic::max
                     : operand.type.format                         ? Atomic::add_number
                                                                   : Atomic::add;
  return atomic(own, address, operand.with_sign(kind == Change::Min || kind == Change::Max), true);
}

class Lowering {
 public:
  Lowering(Unit& unit, llvm::Function& function)
      : unit_(unit), function_(function), emitter_(unit.program()) {}

  Function run() && {
    guarded([&] {
      if (function_.isDeclaration()) {
        throw Unsupported{"a call of " + base_name(function_.getName()) + " through a pointer"};
      }
      promote_variables(function_);
      take_parameters();
      for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function_)) {
        order_.push_back(block);
      }
    });
    for (; current_ < order_.size(); ++current_) lower_block(*order_[current_]);
    for (const auto& [from, block] : jumps_) {
      emitter_.function().code[from].immediate = static_cast<std::int64_t>(starts_.at(block));
    }
    return std::move(emitter_.function());
  }

 private:
  template <std::invocable Work>
  bool guarded(const Work& work) {
    try {
      work();
      return true;
    } catch (const Unsupported& trouble) {
      emitter_.refuse(trouble.what + " is not modelled");
      return false;
    }
  }

  void take_parameters() {
    for (llvm::Argument& argument : function_.args())
      values_[&argument] = fresh(argument.getType());
    emitter_.function().parameters = emitter_.function().slots - 1;
    for (llvm::Argument& argument : function_.args()) {
      if (!argument.hasByValAttr()) continue;
      const Term size = emitter_.constant(uint64, unit_.size_of(argument.getParamByValType()));
      const Term own = local(size, argument.getName());
      copy(own, scalar(&argument), size);
      values_[&argument] = {own};
    }
  }

  Terms fresh(llvm::Type* type) {
    Terms terms;
    for (const Field& field : unit_.fields_of(type)) terms.push_back(emitter_.fresh(field.type));
    return terms;
  }

  Term local(Term size, llvm::StringRef name) {
    std::vector<std::string>& names = unit_.program().messages;
    names.push_back(name.split('.').first.str());
    return emitter_.value({.op = Op::allocate_local,
                           .a = size.slot,
                           .immediate = static_cast<std::int64_t>(names.size() - 1)},
                          uint64);
  }

  Terms terms(llvm::Value* value) {
    if (const auto known = values_.find(value); known != values_.end()) return known->second;
    if (llvm::isa<llvm::PHINode>(value)) return values_[value] = fresh(value->getType());
    if (llvm::isa<llvm::MetadataAsValue>(value)) return {};
    auto* constant = dyn_cast<llvm::Constant>(value);
    if (constant == nullptr) throw Unsupported{"this value"};
    if (auto* test = dyn_cast<llvm::ConstantExpr>(value); test != nullptr && test->isCompare()) {
      return {compared(static_cast<llvm::CmpInst::Predicate>(test->getPredicate()),
                       scalar(test->getOperand(0)), scalar(test->getOperand(1)))};
    }
    const std::vector<Field> fields = unit_.fields_of(value->getType());
    Terms all;
    for (const Constant& own : unit_.scalars_of(constant)) {
      const Type type = fields[all.size()].type;
      all.push_back(own.is_unset ? emitter_.unset(type)
                                 : emitter_.constant(type, own.bits & mask_of(type.bits)));
    }
    return all;
  }

  Term scalar(llvm::Value* value) { return terms(value).front(); }

  void lower_block(llvm::BasicBlock& block) {
    starts_[&block] = emitter_.position();
    for (Code& code : block) {
      if (const llvm::DILocation* place = code.getDebugLoc().get()) {
        emitter_.move_to(unit_.location_of(place->getFilename(), place->getLine()));
      }
      if (llvm::isa<llvm::PHINode>(code) || is_only_an_index(code)) continue;
      const bool goes_on = guarded([&] {
        values_[&code] = results_of(code);
        if (code.isTerminator()) end_block(code);
      });
      if (!goes_on) return;
    }
  }

  /// The moves of the phis are one step, so a source that is also a target is copied first.
  std::vector<std::pair<Term, Term>> moves_into(llvm::BasicBlock* block) {
    std::vector<std::pair<Term, Term>> moves;
    for (llvm::PHINode& phi : block->phis()) {
      const Terms from = terms(phi.getIncomingValueForBlock(order_[current_]));
      const Terms to = terms(&phi);
      for (std::size_t i = 0; i < to.size(); ++i) {
        if (to[i].slot != from[i].slot) moves.emplace_back(to[i], from[i]);
      }
    }
    for (auto& move : moves) {
      Term& from = move.second;
      const auto is_target = [&from](const auto& own) { return own.first.slot == from.slot; };
      if (std::ranges::any_of(moves, is_target)) from = emitter_.value({.a = from.slot}, from.type);
    }
    return moves;
  }

  void go_to(llvm::BasicBlock* block, bool is_last = true) {
    for (const auto& [to, from] : moves_into(block)) {
      emitter_.effect({.op = Op::move, .result = to.slot, .a = from.slot});
    }
    const bool follows = is_last && current_ + 1 < order_.size() && order_[current_ + 1] == block;
    if (!follows) jumps_.emplace_back(emitter_.effect({.op = Op::jump}), block);
  }

  void go_if(Term condition, llvm::BasicBlock* block) {
    const std::size_t otherwise = emitter_.effect({.op = Op::branch, .a = condition.slot});
    emitter_.land(otherwise);  // In case the moves are refused.
    go_to(block, false);
    emitter_.land(otherwise);
  }

  void end_block(Code& code) {
    if (auto* branch = dyn_cast<llvm::BranchInst>(&code)) {
      if (branch->isConditional()) go_if(scalar(branch->getCondition()), branch->getSuccessor(0));
      go_to(branch->getSuccessor(branch->isConditional() ? 1 : 0));
    } else if (auto* cases = dyn_cast<llvm::SwitchInst>(&code)) {
      const Term x = scalar(cases->getCondition());
      for (auto own : cases->cases())
        go_if(equal(x, scalar(own.getCaseValue())), own.getCaseSuccessor());
      go_to(cases->getDefaultDest());
    } else if (auto* invoke = dyn_cast<llvm::InvokeInst>(&code)) {
      go_to(invoke->getNormalDest());
    } else if (llvm::isa<llvm::ReturnInst>(code)) {
      const Terms given = code.getNumOperands() == 0 ? Terms{} : terms(code.getOperand(0));
      emitter_.effect({.op = Op::give, .immediate = emitter_.list(given)});
    } else {
      emitter_.refuse(
          "the code gets to a place that it should never reach, such as the end of a "
          "function that returns nothing there");
    }
  }

  template <std::invocable<std::size_t> Rule>
  Terms each_lane(const Code& code, const Rule& rule) {
    Terms all;
    const std::size_t lanes = unit_.fields_of(code.getType()).size();
    for (std::size_t lane = 0; lane < lanes; ++lane) all.push_back(rule(lane));
    return all;
  }

  Terms results_of(Code& code) {
    if (auto* call = dyn_cast<llvm::CallBase>(&code)) return called(*call);
    if (code.isTerminator() || llvm::isa<llvm::FenceInst>(code)) return {};
    std::vector<Terms> operands;
    if (const auto* step = dyn_cast<llvm::GetElementPtrInst>(&code)) return {address_of(*step)};
    for (llvm::Value* operand : code.operands()) operands.push_back(terms(operand));
    const auto at = [&](std::size_t position, std::size_t lane) {
      return operands[position][lane % operands[position].size()];
    };
    if (code.getOpcode() == Code::And && code.getName().startswith("bf.clear")) {
      const Term cleared = at(0, 0) & at(1, 0);
      emitter_.function().code.back().kind = 1;
      return {cleared};
    }
    if (code.isBinaryOp()) {
      return each_lane(code, [&](std::size_t lane) {
        return combined(code.getOpcode(), at(0, lane), at(1, lane), unit_.program().language);
      });
    }
    if (auto* test = dyn_cast<llvm::CmpInst>(&code)) {
      return each_lane(code, [&](std::size_t lane) {
        return compared(test->getPredicate(), at(0, lane), at(1, lane));
      });
    }
    if (code.isCast()) return recast(code, operands[0]);
    switch (code.getOpcode()) {
      case Code::FNeg:
        return each_lane(code, [&](std::size_t lane) { return -at(0, lane); });
      case Code::Select:
        return each_lane(
            code, [&](std::size_t lane) { return select(at(0, lane), at(1, lane), at(2, lane)); });
      case Code::Freeze:
        return operands[0];
      case Code::ExtractElement:
      case Code::InsertElement:
      case Code::ShuffleVector:
      case Code::ExtractValue:
      case Code::InsertValue:
        return regrouped(code, operands);
      default:
        return accessed(code, operands);
    }
  }

  Terms recast(const Code& code, const Terms& x) {
    const std::vector<Field> to = unit_.fields_of(code.getType());
    const unsigned opcode = code.getOpcode();
    if (opcode != Code::BitCast) {
      return each_lane(code, [&](std::size_t lane) {
        Type type = to[lane].type;
        type.is_signed = opcode == Code::FPToSI;
        return converted(x[lane].with_sign(opcode == Code::SExt || opcode == Code::SIToFP), type);
      });
    }
    const std::size_t from_bits = x.front().type.bits;
    const std::size_t to_bits = to.front().type.bits;
    return each_lane(code, [&](std::size_t lane) {
      const Type bits{static_cast<std::uint8_t>(to_bits)};
      const auto plain = [&](std::size_t i) { return x[i].as({x[i].type.bits}); };
      Term whole = plain(lane * to_bits / from_bits);
      if (from_bits > to_bits) {
        whole = whole >> whole.like(static_cast<double>(lane * to_bits % from_bits));
      }
      whole = converted(whole, bits);
      for (std::size_t i = 1; i < to_bits / from_bits; ++i) {
        const Term part = converted(plain(lane * to_bits / from_bits + i), bits);
        whole = whole | part << part.like(static_cast<double>(i * from_bits));
      }
      return whole.as(to[lane].type);
    });
  }

  /// How many scalars come before a part of an aggregate.
  std::size_t scalars_before(llvm::Type* type, llvm::ArrayRef<unsigned> indices) const {
    std::size_t count = 0;
    for (const unsigned index : indices) {
      const auto part = [type](unsigned i) {
        return type->getContainedType(type->isStructTy() ? i : 0);
      };
      for (unsigned i = 0; i < index; ++i) count += unit_.fields_of(part(i)).size();
      type = part(index);
    }
    return count;
  }

  Terms regrouped(const Code& code, const std::vector<Terms>& operands) {
    Terms whole = operands[0];
    llvm::Type* type = code.getOperand(0)->getType();
    if (const auto* taken = dyn_cast<llvm::ExtractValueInst>(&code)) {
      const std::size_t first = scalars_before(type, taken->getIndices());
      return each_lane(code, [&](std::size_t lane) { return whole[first + lane]; });
    }
    if (const auto* put = dyn_cast<llvm::InsertValueInst>(&code)) {
      std::ranges::copy(operands[1], whole.data() + scalars_before(type, put->getIndices()));
      return whole;
    }
    if (const auto* shuffle = dyn_cast<llvm::ShuffleVectorInst>(&code)) {
      whole.insert(whole.end(), operands[1].begin(), operands[1].end());
      return each_lane(code, [&](std::size_t lane) {
        const int from = shuffle->getMaskValue(static_cast<unsigned>(lane));
        return from < 0 ? emitter_.unset(whole[0].type) : whole[from];
      });
    }
    const Term index = operands.back().front();
    const auto* known = dyn_cast<llvm::ConstantInt>(code.getOperand(code.getNumOperands() - 1));
    const auto if_at = [&](std::size_t lane, Term then, Term otherwise) {
      if (known != nullptr) return known->getZExtValue() == lane ? then : otherwise;
      return select(equal(index, index.like(static_cast<double>(lane))), then, otherwise);
    };
    if (llvm::isa<llvm::InsertElementInst>(code)) {
      return each_lane(code,
                       [&](std::size_t lane) { return if_at(lane, operands[1][0], whole[lane]); });
    }
    Term found = emitter_.unset(whole[0].type);
    for (std::size_t lane = 0; lane < whole.size(); ++lane) found = if_at(lane, whole[lane], found);
    return {found};
  }

  Term address_of(const llvm::GetElementPtrInst& step) {
    llvm::MapVector<llvm::Value*, llvm::APInt> indices;
    llvm::APInt offset(64, 0);
    if (step.getType()->isVectorTy() || !step.collectOffset(unit_.layout(), 64, indices, offset)) {
      throw Unsupported{"a vector of addresses"};
    }
    Term address = advanced(scalar(step.getOperand(0)), offset.getZExtValue());
    for (const auto& [index, stride] : indices) {
      const auto* extended = dyn_cast<llvm::SExtInst>(index);
      address = advanced(address, scalar(extended != nullptr ? extended->getOperand(0) : index),
                         stride.getSExtValue());
    }
    return address;
  }

  Terms accessed(Code& code, const std::vector<Terms>& operands) {
    if (const auto* variable = dyn_cast<llvm::AllocaInst>(&code)) {
      const Term each = emitter_.constant(uint64, unit_.size_of(variable->getAllocatedType()));
      const Term size =
          variable->isArrayAllocation() ? each * converted(operands[0][0], uint64) : each;
      return {local(size, code.getName())};
    }
    if (const auto* read = dyn_cast<llvm::LoadInst>(&code)) {
      Terms all;
      for (const Field& field : unit_.fields_of(code.getType())) {
        const Term address = advanced(operands[0][0], field.offset);
        all.push_back(read->isAtomic()
                          ? atomic(Atomic::load, address, emitter_.constant(field.type, 0), true)
                          : load(address, field.type, all.empty() ? read->getAlign().value() : 1));
        if (read->isVolatile() && !read->isAtomic()) emitter_.function().code.back().kind = 1;
      }
      return all;
    }
    if (const auto* write = dyn_cast<llvm::StoreInst>(&code)) {
      const std::vector<Field> fields = unit_.fields_of(write->getValueOperand()->getType());
      for (std::size_t i = 0; i < fields.size(); ++i) {
        store(advanced(operands[1][0], fields[i].offset), operands[0][i].as(fields[i].type),
              i == 0 ? write->getAlign().value() : 1);
      }
      return {};
    }
    if (const auto* change = dyn_cast<llvm::AtomicRMWInst>(&code)) {
      return {read_modify_write(*change, operands[0][0], operands[1][0])};
    }
    if (llvm::isa<llvm::AtomicCmpXchgInst>(code)) {
      const Term expected = operands[1][0];
      const Term old =
          atomic(Atomic::compare_exchange, operands[0][0], operands[2][0], true, expected.slot);
      return {old, equal(old, expected)};
    }
    throw Unsupported{std::string("LLVM's ") + code.getOpcodeName()};
  }

  Terms called(llvm::CallBase& call) {
    if (llvm::isa<llvm::DbgInfoIntrinsic>(call)) return {};
    if (const auto* text = dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
      if (text->getAsmString().empty() && call.getType()->isVoidTy()) return {};
      throw Unsupported{"inline assembly"};
    }
    std::vector<Terms> arguments;
    for (llvm::Value* argument : call.args()) {
      if (Terms own = terms(argument); !own.empty()) arguments.push_back(std::move(own));
    }
    if (const auto* test = dyn_cast<llvm::ConstrainedFPCmpIntrinsic>(&call)) {
      return each_lane(call, [&](std::size_t lane) {
        return compared(test->getPredicate(), arguments[0][lane], arguments[1][lane]);
      });
    }
    const auto* callee = dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
    if (callee != nullptr && callee->getSection() == "kernel")
      throw Unsupported{"a launch of a kernel"};
    if (callee != nullptr && callee->isDeclaration()) {
      return lower_external(unit_, emitter_, call, *callee, std::move(arguments));
    }
    Terms flat;
    for (const Terms& own : arguments) flat.insert(flat.end(), own.begin(), own.end());
    const Term address = scalar(call.getCalledOperand());
    return emitter_.call(address, flat, unit_.fields_of(call.getType()));
  }

  Unit& unit_;
  llvm::Function& function_;
  Emitter emitter_;
  std::vector<llvm::BasicBlock*> order_;
  std::size_t current_ = 0;
  std::map<const llvm::Value*, Terms> values_;
  std::map<const llvm::BasicBlock*, std::size_t> starts_;
  std::vector<std::pair<std::size_t, const llvm::BasicBlock*>> jumps_;
};

}  // namespace

Function lower(Unit& unit, llvm::Function& function) { return Lowering(unit, function).run(); }

}  // namespace errbound::source

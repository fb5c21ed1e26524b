#include "source/compiler/unit.hpp"

#include <cstring>

#include <llvm/IR/Operator.h>

#include <errbound/error.hpp>

namespace errbound::source {
namespace {

constexpr std::size_t largest_global = std::size_t{1} << 33;

Type scalar_type(llvm::Type* type) {
  if (type->isHalfTy()) return type_of(Format::f16);
  if (type->isBFloatTy()) return type_of(Format::bf16);
  if (type->isFloatTy()) return type_of(Format::f32);
  if (type->isDoubleTy()) return type_of(Format::f64);
  if (type->isPointerTy()) return uint64;
  if (type->isIntegerTy() && type->getIntegerBitWidth() <= 64) {
    return {static_cast<std::uint8_t>(type->getIntegerBitWidth())};
  }
  throw Unsupported{"a type of more than 64 bits"};
}

std::optional<Geometry> geometry_named(llvm::StringRef name) {
  if (name == "threadIdx") return Geometry::local_id;
  if (name == "blockIdx") return Geometry::group_id;
  if (name == "blockDim") return Geometry::local_size;
  return name == "gridDim" ? std::optional(Geometry::groups) : std::nullopt;
}

Global::Space space_of(const llvm::GlobalVariable& variable, Language language) {
  using enum Global::Space;
  if (language == Language::opencl && variable.getAddressSpace() == opencl_local) return shared;
  // Besides constants, these are the guards of static variables.
  if (variable.isConstant() || variable.getName().startswith("_ZGV")) return untracked;
  // The prelude makes __shared__ mean thread_local.
  if (language != Language::cuda || !variable.isThreadLocal()) return global;
  return variable.isDeclaration() ? dynamic_shared : shared;
}

}  // namespace

Unit::Unit(llvm::Module& module, const Compiled& compiled, Program& program)
    : module_(module), compiled_(compiled), program_(program) {
  add_global({"the launch", Global::Space::untracked,
              source::address_of(Geometry::axes) + 4 - address_of_global(0)});
}

std::vector<Field> Unit::fields_of(llvm::Type* type) const {
  if (type->isVoidTy() || type->isMetadataTy()) return {};
  if (!type->isAggregateType() && !type->isVectorTy()) return {{0, scalar_type(type)}};
  auto* structure = llvm::dyn_cast<llvm::StructType>(type);
  const std::uint64_t count = structure != nullptr ? structure->getNumElements()
                              : type->isArrayTy()
                                  ? type->getArrayNumElements()
                                  : llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
  std::vector<Field> all;
  for (unsigned i = 0; i < count; ++i) {
    llvm::Type* part = type->getContainedType(structure != nullptr ? i : 0);
    const std::size_t offset = structure != nullptr
                                   ? layout().getStructLayout(structure)->getElementOffset(i)
                                   : i * size_of(part);
    for (const Field& own : fields_of(part)) all.push_back({offset + own.offset, own.type});
  }
  return all;
}

std::vector<Constant> Unit::scalars_of(llvm::Constant* constant) {
  llvm::Type* type = constant->getType();
  if (type->isAggregateType() || type->isVectorTy()) {
    if (llvm::isa<llvm::ConstantExpr>(constant)) throw Unsupported{"this constant expression"};
    std::vector<Constant> all;
    for (unsigned i = 0; constant->getAggregateElement(i) != nullptr; ++i) {
      const std::vector<Constant> own = scalars_of(constant->getAggregateElement(i));
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }
  Constant own{.format = scalar_type(type).format,
               .is_unset = llvm::isa<llvm::UndefValue>(constant)};
  if (const auto* whole = llvm::dyn_cast<llvm::ConstantInt>(constant)) {
    own.bits = whole->getZExtValue();
  } else if (const auto* number = llvm::dyn_cast<llvm::ConstantFP>(constant)) {
    own.bits = number->getValueAPF().bitcastToAPInt().getZExtValue();
  } else if (!own.is_unset) {
    own.bits = address_of(constant);
  }
  return {own};
}

Address Unit::address_of(llvm::Constant* pointer) {
  if (pointer->isNullValue()) return 0;
  if (const auto* whole = llvm::dyn_cast<llvm::ConstantInt>(pointer)) return whole->getZExtValue();
  if (auto* alias = llvm::dyn_cast<llvm::GlobalAlias>(pointer))
    return address_of(alias->getAliasee());
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(pointer)) return address_of(*variable);
  if (auto* function = llvm::dyn_cast<llvm::Function>(pointer)) {
    return function->hasExternalWeakLinkage() ? 0 : address_of_function(index_of(*function));
  }
  auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(pointer);
  if (expression != nullptr && expression->isCast()) return address_of(expression->getOperand(0));
  llvm::APInt offset(64, 0);
  auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer);
  if (step == nullptr || !step->accumulateConstantOffset(layout(), offset)) {
    throw Unsupported{"this constant expression"};
  }
  return address_of(expression->getOperand(0)) + offset.getZExtValue();
}

Address Unit::address_of(llvm::GlobalVariable& variable) {
  for (const auto& [known, address] : variables_) {
    if (known == &variable) return address;
  }
  const bool is_defined = variable.hasInitializer();
  if (const auto figure = geometry_named(variable.getName()); figure && !is_defined) {
    return source::address_of(*figure);
  }
  const Global::Space space = space_of(variable, program_.language);
  const std::size_t index = program_.globals.size();
  llvm::SmallVector<llvm::DIGlobalVariableExpression*> described;
  variable.getDebugInfo(described);
  Global global{described.empty() ? base_name(variable.getName())
                                  : described.front()->getVariable()->getName().str(),
                space, variable.getValueType()->isSized() ? size_of(variable.getValueType()) : 0};
  if (global.size > largest_global) throw Unsupported{"a variable of more than 8 GiB"};
  llvm::Type* element = variable.getValueType();
  while (element->isArrayTy()) element = element->getArrayElementType();
  if (element->isSized()) global.element_size = std::max<std::size_t>(size_of(element), 1);
  // Those of the C library, such as __libc_single_threaded, may be zero.
  const bool is_zero = space == Global::Space::global && global.name.starts_with("__");
  global.is_unset = (!is_defined && !is_zero) || space == Global::Space::shared;
  Address address = 0;
  // All dynamic shared arrays are one.
  for (const auto& [known, own] : variables_) {
    if (space == Global::Space::dynamic_shared && space_of(*known, program_.language) == space)
      address = own;
  }
  if (address == 0) address = add_global(global);
  variables_.emplace_back(&variable, address);
  if (is_defined && !global.is_unset) initialise(index, variable.getInitializer());
  return address;
}

void Unit::initialise(std::size_t index, llvm::Constant* initializer) {
  if (initializer->isNullValue()) return;
  program_.globals[index].is_unset = true;  // In case a part is refused.
  const std::vector<Constant> scalars = scalars_of(initializer);
  const std::vector<Field> fields = fields_of(initializer->getType());
  Global& global = program_.globals[index];
  global.is_unset = false;
  global.bytes.resize(global.size);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::memcpy(&global.bytes[fields[i].offset], &scalars[i].bits, fields[i].type.size());
    if (fields[i].type.format && scalars[i].bits != 0) global.literals.push_back(fields[i]);
  }
}

Address Unit::add_global(Global global) {
  program_.globals.push_back(std::move(global));
  return address_of_global(program_.globals.size() - 1);
}

Location Unit::location_of(llvm::StringRef file, unsigned line) {
  if (line == 0 || compiled_.system_files.contains(std::string_view(file))) return 0;
  const auto [place, is_new] =
      locations_.try_emplace({file.str(), line}, static_cast<Location>(program_.locations.size()));
  if (is_new) {
    program_.locations.push_back({std::filesystem::path(file.str()).lexically_normal(), line});
  }
  return place->second;
}

std::size_t Unit::index_of(llvm::Function& function) {
  const auto known = std::ranges::find(functions_, &function);
  if (known != functions_.end()) return known - functions_.begin();
  functions_.push_back(&function);
  return functions_.size() - 1;
}

void Unit::finish() {
  while (program_.functions.size() < functions_.size()) {
    program_.functions.push_back(lower(*this, *functions_[program_.functions.size()]));
  }
}

}  // namespace errbound::source

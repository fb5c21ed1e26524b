// Reads from the debug information what the user must give: names, types and layouts.

#include <cstring>

#include <llvm/BinaryFormat/Dwarf.h>

#include <errbound/error.hpp>

#include "source/compiler/unit.hpp"

namespace errbound::source {
namespace {

namespace dwarf = llvm::dwarf;
using llvm::DICompositeType;
using llvm::DIDerivedType;
using llvm::DIType;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using Kind = Parameter::Kind;

/// Without typedefs and qualifiers. Null stands for `void`.
struct Bare {
  explicit Bare(const DIType* given) : type(given) {
    for (; type != nullptr; type = base()) {
      is_const = is_const || type->getTag() == dwarf::DW_TAG_const_type;
      const bool is_enum = type->getTag() == dwarf::DW_TAG_enumeration_type && base() != nullptr;
      if (is_pointer() || !(llvm::isa<DIDerivedType>(type) || is_enum)) break;
    }
  }

  const DIType* base() const {
    if (const auto* derived = dyn_cast<DIDerivedType>(type)) return derived->getBaseType();
    return llvm::isa<DICompositeType>(type) ? llvm::cast<DICompositeType>(type)->getBaseType()
                                            : nullptr;
  }
  bool has_tag(unsigned tag) const { return type != nullptr && type->getTag() == tag; }
  bool is_pointer() const {
    return has_tag(dwarf::DW_TAG_pointer_type) || has_tag(dwarf::DW_TAG_reference_type) ||
           has_tag(dwarf::DW_TAG_rvalue_reference_type);
  }
  bool is_array() const { return has_tag(dwarf::DW_TAG_array_type); }
  bool is_named(llvm::StringRef start) const {
    return type != nullptr && type->getName().startswith(start);
  }
  bool is_container() const {
    return (is_named("vector<") || is_named("span<")) && type->getScope() != nullptr &&
           type->getScope()->getName() == "std";
  }
  std::size_t size() const {
    return type == nullptr ? 0 : is_pointer() ? 8 : type->getSizeInBits() / 8;
  }

  std::optional<Type> scalar() const {
    if (type != nullptr && type->getName() == "__half") return type_of(Format::f16);
    if (type != nullptr && type->getName() == "__nv_bfloat16") return type_of(Format::bf16);
    const auto* basic = dyn_cast_or_null<llvm::DIBasicType>(type);
    if (basic == nullptr || basic->getEncoding() == dwarf::DW_ATE_complex_float)
      return std::nullopt;
    if (size() > 8) throw Unsupported{"a type of more than 64 bits"};
    if (basic->getEncoding() == dwarf::DW_ATE_float) return number_of(size());
    const auto bits = static_cast<std::uint8_t>(
        basic->getEncoding() == dwarf::DW_ATE_boolean ? 1 : basic->getSizeInBits());
    return Type{bits, {}, basic->getSignedness() == llvm::DIBasicType::Signedness::Signed};
  }

  /// Bases too. Of a union, the first.
  std::vector<const DIDerivedType*> members() const {
    std::vector<const DIDerivedType*> all;
    const auto* composite = dyn_cast_or_null<DICompositeType>(type);
    if (composite == nullptr || is_array() || scalar()) return all;
    for (const llvm::DINode* node : composite->getElements()) {
      const auto* member = dyn_cast<DIDerivedType>(node);
      if (member == nullptr || member->isStaticMember() || member->isArtificial()) continue;
      if (member->isBitField()) throw Unsupported{"a bit field"};
      all.push_back(member);
      if (has_tag(dwarf::DW_TAG_union_type)) break;
    }
    return all;
  }

  bool holds_pointer() const {
    if (is_array()) return Bare(base()).holds_pointer();
    return is_pointer() || std::ranges::any_of(members(), [](const DIDerivedType* member) {
             return Bare(member).holds_pointer();
           });
  }

  static Type number_of(std::size_t size) {
    return type_of(size == 2 ? Format::f16 : size == 4 ? Format::f32 : Format::f64);
  }

  const DIType* type;
  bool is_const = false;
};

void add_fields(const Bare& own, std::size_t offset, std::vector<Field>& fields) {
  if (own.is_pointer()) throw Unsupported{"an array of structs that hold pointers"};
  if (const std::optional<Type> scalar = own.scalar()) {
    fields.push_back({offset, *scalar});
  } else if (own.is_array()) {
    const Bare element(own.base());
    std::size_t count = own.size() / std::max<std::size_t>(element.size(), 1);
    if (const auto* vector = llvm::cast<DICompositeType>(own.type); vector->isVector()) {
      // One of three lanes has room for four.
      const auto* range = llvm::cast<llvm::DISubrange>(vector->getElements()[0]);
      count = range->getCount().get<llvm::ConstantInt*>()->getZExtValue();
    }
    for (std::size_t i = 0; i < count; ++i)
      add_fields(element, offset + i * element.size(), fields);
  } else if (llvm::isa_and_nonnull<llvm::DIBasicType>(own.type)) {
    const Type part = Bare::number_of(own.size() / 2);
    fields.insert(fields.end(), {{offset, part}, {offset + part.size(), part}});
  }
  for (const DIDerivedType* member : own.members()) {
    add_fields(Bare(member), offset + member->getOffsetInBits() / 8, fields);
  }
}

/// An array of arrays is one of their elements.
Parameter array_of(const std::string& name, Kind kind, Address address, Bare own) {
  const std::size_t size = own.size();
  bool is_const = own.is_const;
  while (own.is_array() && !llvm::cast<DICompositeType>(own.type)->isVector()) {
    own = Bare(own.base());
    is_const = is_const || own.is_const;
  }
  Parameter parameter{name, kind, address, {own.size(), {}}};
  add_fields(own, 0, parameter.record.fields);
  parameter.count = size / std::max<std::size_t>(own.size(), 1);
  parameter.is_const = is_const;
  return parameter;
}

class Binder {
 public:
  Binder(Unit& unit, bool is_optional) : unit_(unit), is_optional_(is_optional) {}

  /// For the object at this address.
  void bind(const std::string& name, const Bare& own, Address address, int depth = 0) {
    if (own.is_container()) {
      const auto* element = llvm::cast<DICompositeType>(own.type)->getTemplateParams()[0];
      if (own.size() != (own.is_named("span") ? 16 : 24) ||
          Bare(element->getType()).holds_pointer()) {
        throw Unsupported{"the type " + own.type->getName().str()};
      }
      add(array_of(name, own.is_named("span") ? Kind::span : Kind::vector, address,
                   Bare(element->getType())));
    } else if (own.is_pointer()) {
      bind_pointer(name, Bare(own.base()), address, depth);
    } else if (own.members().empty() || own.is_named("complex<") || own.is_named("array<")) {
      if (own.size() > 1 || own.scalar()) add(array_of(name, Kind::value, address, own));
    } else {
      for (const DIDerivedType* member : own.members()) {
        bind(member->getName().empty() ? name : name + "." + member->getName().str(), Bare(member),
             address + member->getOffsetInBits() / 8, depth);
      }
    }
  }

 private:
  void bind_pointer(const std::string& name, const Bare& target, Address address, int depth) {
    if (target.is_named("opencl_")) throw Unsupported{"a texture or an image"};
    if (target.has_tag(dwarf::DW_TAG_subroutine_type)) throw Unsupported{"a pointer to a function"};
    if (target.is_pointer()) return add(array_of(name, Kind::rows, address, Bare(target.base())));
    if (!target.holds_pointer()) return add(array_of(name, Kind::pointer, address, target));
    if (depth > 2) throw Unsupported{"a linked structure"};
    // It points to one struct, whose members are given by name.
    const Address object = unit_.add_global({name, Global::Space::untracked, target.size()});
    Global& holder = unit_.program().globals[index_of_global(address)];
    holder.bytes.resize(holder.size);
    std::memcpy(&holder.bytes[(address & mask_of(offset_bits)) - first_offset], &object, 8);
    bind(name, target, object, depth + 1);
  }

  void add(Parameter parameter) {
    parameter.is_optional = is_optional_;
    unit_.program().parameters.push_back(std::move(parameter));
  }

  Unit& unit_;
  bool is_optional_;
};

/// The calling convention may cut one parameter into pieces of eight bytes, NAME.coerce0 and so on.
std::vector<std::vector<const llvm::Argument*>> pieces_of(const llvm::Function& function) {
  std::vector<std::vector<const llvm::Argument*>> all;
  for (const llvm::Argument& argument : function.args()) {
    if (argument.hasStructRetAttr() || argument.getName() == "this") {
      throw Error(base_name(function.getName()) +
                  ": a function that returns an object, or belongs to one, cannot be called from "
                  "here; add one that takes pointers and calls it");
    }
    if (!argument.getName().endswith(".coerce1")) all.emplace_back();
    all.back().push_back(&argument);
  }
  return all;
}

/// The prelude does that to __constant__.
bool is_annotated(const llvm::GlobalVariable& variable) {
  const llvm::GlobalVariable* list =
      variable.getParent()->getGlobalVariable("llvm.global.annotations");
  return list != nullptr &&
         llvm::any_of(list->getInitializer()->operands(), [&](const llvm::Value* own) {
           return llvm::cast<llvm::User>(own)->getOperand(0)->stripPointerCasts() == &variable;
         });
}

void pass(Unit& unit, Emitter& emitter, const Bare& own, Address holder,
          const std::vector<const llvm::Argument*>& pieces, Terms& arguments) {
  for (const llvm::Argument* piece : pieces) {
    const bool is_indirect = piece->getType()->isPointerTy() && !own.is_pointer() &&
                             !piece->getName().contains(".coerce");
    if (is_indirect) return arguments.push_back(emitter.constant(uint64, holder));
    for (const Field& field : unit.fields_of(piece->getType())) {
      arguments.push_back(load(emitter.constant(uint64, holder + field.offset), field.type));
    }
    holder += 8;
  }
}

}  // namespace

Function bind_entry(Unit& unit, llvm::Function& function) {
  Program& program = unit.program();
  const llvm::DISubprogram* described = function.getSubprogram();
  if (described == nullptr) throw Error(program.name + " has no debug information");
  program.location = unit.location_of(described->getFilename(), described->getLine());
  const llvm::DITypeRefArray types = described->getType()->getTypeArray();
  Emitter emitter(program);
  Terms arguments;
  unsigned position = 0;
  for (const auto& pieces : pieces_of(function)) {
    // An empty class is not passed at all.
    const auto is_empty = [](const Bare& own) {
      return own.size() == 1 && !own.scalar() && own.members().empty();
    };
    while (++position < types.size() && is_empty(Bare(types[position]))) {
    }
    const std::string name = pieces.front()->getName().split('.').first.str();
    const Bare own(position < types.size() ? types[position] : nullptr);
    program.arguments.push_back(program.globals.size());
    const Address holder = unit.add_global(
        {name, Global::Space::untracked,
         program.language == Language::opencl ? own.size() : (own.size() + 7) / 8 * 8});
    try {
      if (!name.empty()) Binder(unit, false).bind(name, own, holder);
    } catch (const Unsupported& trouble) {
      throw Error(program.describe(0) + ": " + trouble.what + " is not modelled, in parameter " +
                  name);
    }
    const llvm::Type* type = pieces.front()->getType();
    if (type->isPointerTy() && type->getPointerAddressSpace() == opencl_local && !name.empty()) {
      program.parameters.back().kind = Kind::local;
    }
    pass(unit, emitter, own, holder, pieces, arguments);
  }
  const std::vector<Field> results = unit.fields_of(function.getReturnType());
  const Term callee = emitter.constant(uint64, address_of_function(unit.index_of(function)));
  const Terms given = emitter.call(callee, arguments, results);
  if (const Bare own(given.empty() ? nullptr : types[0]); own.size() > 0 && !own.holds_pointer()) {
    const Address holder = unit.add_global(
        {"result", Global::Space::untracked, unit.size_of(function.getReturnType())});
    const bool is_taken = std::ranges::count(program.parameters, "result", &Parameter::name) > 0;
    program.parameters.push_back(
        array_of(is_taken ? "return" : "result", Kind::returned, holder, own));
    for (std::size_t i = 0; i < given.size(); ++i) {
      store(emitter.constant(uint64, holder + results[i].offset), given[i]);
    }
  }
  emitter.effect({.op = Op::give, .immediate = emitter.list({})});
  return std::move(emitter.function());
}

void bind_variables(Unit& unit) {
  Program& program = unit.program();
  for (const auto& [variable, address] : std::vector(unit.variables())) {
    const Global global = program.globals[index_of_global(address)];
    llvm::SmallVector<llvm::DIGlobalVariableExpression*> described;
    variable->getDebugInfo(described);
    const bool is_dynamic = global.space == Global::Space::dynamic_shared;
    if (global.space != Global::Space::global && !is_dynamic && !variable->isDeclaration())
      continue;
    try {
      if (!described.empty()) {
        const llvm::DIGlobalVariable* own = described.front()->getVariable();
        if (llvm::isa_and_nonnull<llvm::DILocalScope>(own->getScope()) ||
            unit.location_of(own->getFilename(), own->getLine()) == 0) {
          continue;
        }
        // Only the host can fill constant memory.
        const bool is_empty = is_annotated(*variable) && global.bytes.empty();
        Binder(unit, !is_empty).bind(global.name, Bare(own->getType()), address);
      } else if (variable->isDeclaration() && (is_dynamic || global.size > 0)) {
        llvm::Type* element = variable->getValueType();
        while (element->isArrayTy()) element = element->getArrayElementType();
        Parameter own{global.name,
                      is_dynamic ? Kind::dynamic_shared : Kind::value,
                      address,
                      {unit.size_of(element), unit.fields_of(element)}};
        for (Field& field : own.record.fields) field.type.is_signed = true;
        own.count = global.size / own.record.size;
        const bool is_known =
            std::ranges::count(program.parameters, address, &Parameter::address) > 0;
        // Pointers and objects are those of libraries, such as stdout.
        const bool is_plain = is_dynamic || element->isIntegerTy() || element->isFloatingPointTy();
        if (is_plain && !is_known && global.is_unset) program.parameters.push_back(own);
      }
    } catch (const Unsupported&) {
      // It keeps its initial value.
    }
  }
}

}  // namespace errbound::source

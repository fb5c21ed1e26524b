#pragma once

// One compiled file, on its way from LLVM's form to a Program. Only what the entry reaches is
// taken.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include "source/compiler/clang.hpp"
#include "source/compiler/emitter.hpp"

namespace errbound::source {

/// The address space of OpenCL's local memory.
inline constexpr unsigned opencl_local = 3;

/// What the machine has no instruction for. A run is refused if it gets there.
struct Unsupported {
  std::string what;
};

class Unit {
 public:
  Unit(llvm::Module& module, const Compiled& compiled, Program& program);

  Program& program() const { return program_; }
  const llvm::DataLayout& layout() const { return module_.getDataLayout(); }
  std::size_t size_of(llvm::Type* type) const { return layout().getTypeAllocSize(type); }

  /// The scalars of a type, in order.
  std::vector<Field> fields_of(llvm::Type* type) const;

  /// One for each scalar. Their slots are not set.
  std::vector<Constant> scalars_of(llvm::Constant* constant);

  Location location_of(llvm::StringRef file, unsigned line);

  /// It is lowered by `finish`.
  std::size_t index_of(llvm::Function& function);
  Address add_global(Global global);
  void finish();

  /// Those that were reached.
  const std::vector<std::pair<llvm::GlobalVariable*, Address>>& variables() const {
    return variables_;
  }

 private:
  Address address_of(llvm::Constant* pointer);
  Address address_of(llvm::GlobalVariable& variable);
  void initialise(std::size_t index, llvm::Constant* initializer);

  llvm::Module& module_;
  const Compiled& compiled_;
  Program& program_;
  std::map<std::pair<std::string, unsigned>, Location> locations_;
  std::vector<llvm::Function*> functions_;
  std::vector<std::pair<llvm::GlobalVariable*, Address>> variables_;
};

Function lower(Unit& unit, llvm::Function& function);

/// The results of a call of a function that has no body. Throws Unsupported.
Terms lower_external(Unit& unit, Emitter& emitter, const llvm::CallBase& call,
                     const llvm::Function& callee, std::vector<Terms> arguments);

/// Adds the function's parameters to the program, and returns a function that calls it with them.
Function bind_entry(Unit& unit, llvm::Function& function);

/// Makes parameters of the globals that host code would set.
void bind_variables(Unit& unit);

/// Without namespaces, template arguments or parameters.
std::string base_name(llvm::StringRef symbol);

}  // namespace errbound::source

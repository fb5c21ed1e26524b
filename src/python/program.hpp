#pragma once

// A traced function, as a list of tensor operations, and the kernel that carries them out.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <errbound/analysis/subject.hpp>
#include <errbound/analysis/worst_case.hpp>
#include <errbound/tensor/block_scaled.hpp>
#include <errbound/tensor/partials.hpp>
#include <errbound/tensor/windows.hpp>

namespace errbound::python {

/// A Node of graph.py. Step, in program.cpp, shows what each operation takes.
struct Instruction {
  std::string operation;
  Shape shape;
  /// Earlier instructions. An optional operand may be absent.
  std::vector<std::optional<std::size_t>> operands;
  std::vector<std::span<const std::int64_t>> integers;
  std::vector<double> numbers;
  std::optional<Format> format;
  detail::tuned::Stored values;
  std::shared_ptr<const detail::Box> box{};  ///< Of an input that has a range.
};

struct Returned {
  std::string name;
  std::size_t instruction;
  Format format;
};

/// What is declared for every instruction that it fits.
struct Algorithms {
  std::optional<BlockFormat> blocks{};
  std::optional<Partials> partials{};
  ConvAlgorithm conv = ConvAlgorithm::direct;
};

struct Program {
  Arithmetic arithmetic;
  detail::Formats formats;
  Algorithms algorithms{};
  std::vector<Instruction> instructions{};
  std::vector<Returned> outputs{};
  /// Of the memory that the instructions refer to.
  std::vector<std::shared_ptr<const void>> owners{};
};

/// With a need, it also finds what a declared order would give.
Tolerance analyze(const Program& program, const Arithmetic& arithmetic, std::optional<Need> need);

WorstCase worst_case(const Program& program, const Search& search);

/// It refers to the program.
detail::Subject subject_of(const Program& program);

}  // namespace errbound::python

#pragma once

// A FILE:FUNCTION with all that the command line says of it.

#include "cli/kernels/catalog.hpp"
#include "cli/source/arguments.hpp"
#include "source/kernel.hpp"
#include "source/toolchain.hpp"

namespace errbound::cli {

class SourceJob {
 public:
  /// Compiles the kernel and any reference. A size makes it a row of a table.
  explicit SourceJob(const Options& options, std::optional<std::uint64_t> size = {});
  SourceJob(const SourceJob&) = delete;
  SourceJob& operator=(const SourceJob&) = delete;

  std::vector<std::string_view> parameter_names() const;

  /// Settles the formats, and gives the parameters their values.
  void bind(Goal goal, std::optional<Format> result_format = {});
  /// Finds the kernel's outputs and its order. Throws source::Stop.
  void rehearse();

  const source::SourceFile& file() const { return files_.front(); }
  std::span<const GivenValue> given() const { return given_; }
  const source::Kernel& kernel() const { return kernels_.front(); }
  source::Kernel* reference() { return kernels_.size() > 1 ? &kernels_.back() : nullptr; }

  // The kernel as the subcommands know any other.
  const BuiltIn& as_built_in() const { return built_in_; }
  const Request& request() const { return request_; }
  const Inputs& inputs() const { return *inputs_; }

  /// What the reader should know about the files and the values.
  std::vector<std::string> notes() const;

 private:
  void settle_formats(Goal goal, std::optional<Format> result_format);

  const Options& options_;
  std::vector<source::SourceFile> files_;
  source::Launch launch_;
  std::vector<source::Program> programs_;
  std::vector<GivenValue> given_;
  std::vector<const detail::Box*> boxes_;
  Format storage_ = Format::f64;
  BuiltIn built_in_;
  Request request_;
  std::optional<Inputs> inputs_;
  std::vector<source::Kernel> kernels_;
};

}  // namespace errbound::cli

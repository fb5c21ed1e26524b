#include "scoreboard/judge.hpp"

#include <utility>

#include <fmt/core.h>

#include <errbound/io/write_npy.hpp>
#include <errbound/verify/check.hpp>

#include "cli/kernels/catalog.hpp"

namespace errbound::scoreboard {

Judge::Judge(const Problem& problem, std::filesystem::path folder)
    : problem_(&problem), folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
  for (const Input& input : problem.inputs) {
    if (input.role == Input::Role::intermediate) continue;
    if (input.shape.empty()) {
      parameters_.push_back(fmt::format("{}={}", input.name, input.values.front()));
      continue;
    }
    const std::filesystem::path file = folder_ / fmt::format("{}.npy", input.name);
    write_npy(file, input.values, input.shape,
              input.role == Input::Role::integers ? Format::f32 : problem.recipe.format);
    parameters_.push_back(fmt::format("{}={}", input.name, file.string()));
  }
}

const Tolerance& Judge::tolerance(const Answer& answer) {
  cli::Options options;
  options.format = name(problem_->recipe.format);
  options.profile = answer.profile;
  options.order = to_string(answer.order);
  const auto [place, is_new] = by_declaration_.try_emplace(options.profile + " " + options.order);
  if (is_new) {
    const cli::BuiltIn& kernel = cli::find_kernel(name(problem_->recipe.kernel));
    cli::Inputs inputs(kernel.name, kernel.parameters, parameters_);
    const cli::Request request = make_request(options, inputs, cli::Goal::bound);
    place->second = kernel.run(request, inputs).tolerance;
  }
  return place->second;
}

Report Judge::report(const Answer& answer) {
  const Tolerance& allowed = tolerance(answer);
  const Result result(std::span<const double>(answer.values), problem_->recipe.format);
  return check(allowed, result.named(allowed.outputs.back().name));
}

std::vector<std::string> Judge::arguments(const Answer& answer,
                                          const std::string& file_stem) const {
  const Recipe& recipe = problem_->recipe;
  const std::filesystem::path file = folder_ / (file_stem + ".npy");
  write_npy(file, answer.values, {answer.values.size()}, recipe.format);
  std::vector<std::string> words{"verify", std::string(name(recipe.kernel))};
  words.insert(words.end(), parameters_.begin(), parameters_.end());
  words.insert(words.end(), {"--format", std::string(name(recipe.format)), "--profile",
                             std::string(answer.profile), "--order", to_string(answer.order),
                             "--result", file.string()});
  return words;
}

}  // namespace errbound::scoreboard

#pragma once

// Declares the arguments of a kernel that takes its values from the command line.

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace errbound {
namespace detail {

enum class Role : std::uint8_t { array, tensor, pointer, integers, scalar, count, steps, output };

/// A fixed length, or the name of a count.
using DeclaredExtent = std::variant<std::int64_t, std::string>;

struct Declaration {
  Role role;
  std::string name;
  std::vector<DeclaredExtent> extents;
  std::string help;
};

/// Its type says how the value reaches the kernel.
template <Role R>
struct DeclaredAs {
  Declaration declaration;
};

}  // namespace detail

namespace parameter {

using Count = detail::DeclaredAs<detail::Role::count>;

/// The length of an array along one axis: a count or a whole number.
class Extent {
 public:
  Extent(const Count& count) : declared_(count.declaration.name) {}
  template <std::integral Length>
  Extent(Length length) : declared_(static_cast<std::int64_t>(length)) {}

  operator detail::DeclaredExtent() const { return declared_; }

 private:
  detail::DeclaredExtent declared_;
};

/// Row-major.
using Extents = std::vector<Extent>;

}  // namespace parameter

namespace detail {

template <Role R>
DeclaredAs<R> declare(std::string name, const parameter::Extents& extents, std::string help) {
  return {{R, std::move(name), {extents.begin(), extents.end()}, std::move(help)}};
}

}  // namespace detail

namespace parameter {

/// Reaches the kernel as `std::size_t`. If it is an extent of an input, the file gives its value.
inline Count count(std::string name, std::string help = {}) {
  return detail::declare<detail::Role::count>(std::move(name), {}, std::move(help));
}

/// Like `count`, but `verify` and `audit` also try one more and one fewer.
inline auto steps(std::string name, std::string help = {}) {
  return detail::declare<detail::Role::steps>(std::move(name), {}, std::move(help));
}

/// Reaches the kernel as `T`.
inline auto scalar(std::string name, std::string help = {}) {
  return detail::declare<detail::Role::scalar>(std::move(name), {}, std::move(help));
}

/// Reaches the kernel as `std::span<const T>`.
inline auto array(std::string name, const Extents& extents, std::string help = {}) {
  return detail::declare<detail::Role::array>(std::move(name), extents, std::move(help));
}

/// Reaches the kernel as `Tensor<T>`.
inline auto tensor(std::string name, const Extents& extents, std::string help = {}) {
  return detail::declare<detail::Role::tensor>(std::move(name), extents, std::move(help));
}

/// Reaches the kernel as `const T*`.
inline auto in(std::string name, const Extents& extents, std::string help = {}) {
  return detail::declare<detail::Role::pointer>(std::move(name), extents, std::move(help));
}

/// Reaches the kernel as `std::span<const std::int64_t>`.
inline auto integers(std::string name, const Extents& extents, std::string help = {}) {
  return detail::declare<detail::Role::integers>(std::move(name), extents, std::move(help));
}

/// An output, which reaches the kernel as `T*`. Without extents it is one number.
inline auto out(std::string name, const Extents& extents) {
  return detail::declare<detail::Role::output>(std::move(name), extents, {});
}

}  // namespace parameter
}  // namespace errbound

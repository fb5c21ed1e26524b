#pragma once

// Sequences that compute their elements when asked, for `sum` and `dot`.

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include <errbound/attributes.hpp>
#include <errbound/number/concepts.hpp>

namespace errbound {
namespace detail {

/// Only `dot` takes numbers that are stored in a narrow type.
template <class T>
concept Viewable = Real<T> || NarrowType<T>;

template <class Function>
using ElementOf = std::remove_cvref_t<std::invoke_result_t<const Function&, std::size_t>>;

template <class Function>
concept ElementFunction =
    std::invocable<const Function&, std::size_t> && Viewable<ElementOf<Function>>;

template <Real T>
struct Constant {
  T value;
  ERRBOUND_HOST_DEVICE const T& operator()(std::size_t) const { return value; }
};

template <Viewable T>
struct Stride {
  const T* first;
  std::size_t stride;
  ERRBOUND_HOST_DEVICE const T& operator()(std::size_t i) const { return first[i * stride]; }
};

}  // namespace detail

/// The sequence element(0), element(1), ..., element(size - 1).
template <detail::ElementFunction Function>
class View {
 public:
  using value_type = detail::ElementOf<Function>;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = View::value_type;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const View& view, std::size_t index) : view_(&view), index_(index) {}

    value_type operator*() const { return (*view_)[index_]; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    Iterator operator++(int) { return {*view_, index_++}; }
    bool operator==(const Iterator&) const = default;

   private:
    const View* view_ = nullptr;
    std::size_t index_ = 0;
  };

  ERRBOUND_HOST_DEVICE View(std::size_t size, const Function& element)
      : size_(size), element_(element) {}

  ERRBOUND_HOST_DEVICE std::size_t size() const { return size_; }
  ERRBOUND_HOST_DEVICE bool empty() const { return size_ == 0; }
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE decltype(auto) operator[](std::size_t i) const { return element_(i); }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size_}; }

 private:
  std::size_t size_;
  Function element_;
};

/// `size` elements, `stride` apart: a row or a column of a matrix.
template <detail::Viewable T>
ERRBOUND_HOST_DEVICE View<detail::Stride<T>> strided(const T* first, std::size_t size,
                                                     std::size_t stride = 1) {
  return {size, {first, stride}};
}

/// `size` copies of a value. Bounding their sum takes no time to speak of.
template <Real T>
ERRBOUND_HOST_DEVICE View<detail::Constant<T>> repeated(T value, std::size_t size) {
  return {size, {value}};
}

namespace detail {

template <class S>
using ValueOf = std::remove_cvref_t<decltype(std::declval<const S&>()[std::size_t{}])>;

template <class S>
concept Sized = std::is_bounded_array_v<S> || requires(const S& sequence) {
  { sequence.size() } -> std::integral;
};

template <class S>
concept Sequence = Sized<S> && Real<ValueOf<S>>;

#if defined(__CUDA_ARCH__) && defined(__NVCC__) && !defined(__CUDACC_RELAXED_CONSTEXPR__)
// Never defined. nvcc would drop a device's calls to a standard container without a word.
extern "C" __device__ void errbound_on_a_device_use_strided_or_expt_relaxed_constexpr();

template <class S>
concept StandardContainer = requires {
  typename S::reverse_iterator;
  requires std::same_as<typename S::reverse_iterator, std::reverse_iterator<typename S::iterator>>;
};
#endif

ERRBOUND_CALLS_HOST
template <Sized S>
ERRBOUND_HOST_DEVICE std::size_t size_of(const S& sequence) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__) && !defined(__CUDACC_RELAXED_CONSTEXPR__)
  if constexpr (StandardContainer<S>) errbound_on_a_device_use_strided_or_expt_relaxed_constexpr();
#endif
  if constexpr (std::is_array_v<S>) {
    return std::extent_v<S>;
  } else {
    return static_cast<std::size_t>(sequence.size());
  }
}

template <class S>
inline constexpr bool is_repeated = false;
template <Real T>
inline constexpr bool is_repeated<View<Constant<T>>> = true;

/// A view of what is computed from these sequences. If they repeat one value, so does it.
template <class... From, ElementFunction Function>
auto like(std::size_t size, const Function& element) {
  if constexpr ((is_repeated<From> && ...)) {
    return repeated(element(0), size);
  } else {
    return View(size, element);
  }
}

}  // namespace detail
}  // namespace errbound

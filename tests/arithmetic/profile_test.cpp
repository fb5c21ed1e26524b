#include <errbound/errbound.hpp>

#include <string>

#include "support/messages.hpp"

namespace errbound::test {

TEST_CASE("every figure of every profile names its source") {
  for (const std::string name :
       {"ieee", "simd", "fast-math", "opencl", "opencl-fast", "cuda", "cuda-fast", "portable"}) {
    const Profile known = profile(name);
    CHECK(known.name == name);
    for (const Format format : {Format::f32, Format::f64}) {
      for (const Operation operation : operations) CHECK(!known[format][operation].source.empty());
    }
  }
  check_has(error_of([] { profile("metal"); }), "choose from ieee, simd");
}

TEST_CASE_TEMPLATE("portable covers simd, opencl and cuda in ", F, float, double) {
  const auto kernel = []<Real T>(T x) {
    using namespace math;
    return std::vector<T>{1 / x,    x / 3,  sqrt(x),     rsqrt(x), exp(x), exp2(x),
                          expm1(x), log(x), log2(x),     log1p(x), sin(x), cos(x),
                          tanh(x),  erf(x), pow(x, 1.5), x * x};
  };
  for (const F x : {F(1e-40), F(1e-20), F(0.3), F(1.9), F(40)}) {
    const Output wide = analyze<F>(profile("portable"), kernel, x).outputs[0];
    for (const std::string name : {"simd", "opencl", "cuda"}) {
      const Output own = analyze<F>(profile(name), kernel, x).outputs[0];
      for (std::size_t i = 0; i < own.size(); ++i) {
        CAPTURE(name);
        CAPTURE(i);
        CHECK(wide[i].lo <= own[i].lo);
        CHECK(wide[i].hi >= own[i].hi);
      }
    }
  }
}

TEST_CASE("a profile with a negative limit is refused") {
  Profile broken = profile("opencl");
  broken[Format::f32][Operation::exp].limits[0].ulps = -1;
  check_has(error_of([&] {
              analyze<float>(
                  broken, [](auto x) { return x; }, 1.0f);
            }),
            "f32 exp");
}

}  // namespace errbound::test

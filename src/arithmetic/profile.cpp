// The built-in profiles. docs/reference/profiles.md explains the figures that are not quoted
// directly.

#include <errbound/arithmetic/profile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <utility>

#include "arithmetic/by_name.hpp"
#include "arithmetic/grades.hpp"
#include "number/host.hpp"

namespace errbound {
namespace {

using enum Operation;
using Kind = Accuracy::Kind;
using Evidence = Accuracy::Evidence;

struct Source {
  Kind kind;
  Evidence evidence;
  std::string_view text;
};

constexpr Source ieee_754{Kind::correctly_rounded, Evidence::specified, "IEEE 754"};
constexpr Source two_roundings{Kind::from_exact, Evidence::modelled,
                               "1 / sqrt(x), with two correct roundings"};
constexpr Source glibc{Kind::from_rounded, Evidence::measured, "glibc 2.36, x86-64 libm-test-ulps"};
constexpr Source libmvec{Kind::from_exact, Evidence::measured,
                         "glibc's 4-ulp criterion for libmvec, plus half an ulp"};
constexpr Source refined{Kind::from_exact, Evidence::modelled,
                         "rcpps or rsqrtps (Intel SDM) and one Newton step"};
constexpr Source opencl_c{Kind::from_exact, Evidence::specified,
                          "OpenCL C specification, numerical compliance"};
constexpr Source opencl_relaxed{Kind::from_exact, Evidence::specified,
                                "OpenCL C specification, unsafe math optimizations"};
constexpr Source cuda_guide{Kind::from_rounded, Evidence::measured,
                            "CUDA C++ Programming Guide 13, mathematical functions"};
constexpr Source ptx{Kind::from_exact, Evidence::specified, "PTX ISA 9.1"};
constexpr Source mkl{Kind::from_exact, Evidence::specified,
                     "oneMKL vector mathematics, high accuracy"};
constexpr Source mkl_quotient{Kind::from_exact, Evidence::modelled,
                              "1 / sqrt(x), with oneMKL's sqrt"};
constexpr Source hip_table{Kind::from_rounded, Evidence::measured, "HIP math API"};
constexpr Source amd_library{Kind::from_exact, Evidence::modelled,
                             "OpenCL's limits, since AMD's OpenCL has the same math library"};
constexpr Source spirv{Kind::from_exact, Evidence::specified,
                       "Vulkan 1.4, precision of SPIR-V instructions"};
constexpr Source wgsl{Kind::from_exact, Evidence::specified, "WGSL, floating point accuracy"};
constexpr Source msl{Kind::from_exact, Evidence::specified,
                     "Metal Shading Language 4, numerical compliance"};
constexpr Source inherited{Kind::from_exact, Evidence::modelled,
                           "the formula that the specification gives"};
constexpr Source spelled_out{Kind::correctly_rounded, Evidence::modelled,
                             "the language lacks it, so the textbook formula"};
constexpr Source absent{Kind::from_exact, Evidence::specified, "the language lacks it"};

constexpr std::string_view block_models =
    "the models of Khattak and Mikaitis, and of Xie et al. (MMA-Sim)";

// Irrational limits, rounded up, and ends of ranges, rounded down.
constexpr double two_to_minus_21_41 = 3.589e-7;
constexpr double two_to_minus_20_5 = 6.744e-7;
constexpr double two_to_minus_14_7 = 3.758e-5;
constexpr double two_to_minus_10_987 = 4.928e-4;
constexpr double two_to_0_1 = 1.072;
constexpr double pi = 3.141592653589793;

/// What the math libraries promise of a function, in ulps. `simd` also covers scalar glibc.
/// The relaxed profiles and eigen_profile() start from these, and must list every function that
/// they make less accurate. A shading language has only the functions that it lists.
struct LibraryUlps {
  Operation operation;
  double glibc_f32, glibc_f64, libmvec, opencl, opencl_f16, cuda_f32, cuda_f64;
};

constexpr double none = 0;    ///< It promises nothing.
constexpr double lacks = -1;  ///< It has no such function.

// clang-format off
constexpr auto library_ulps = std::to_array<LibraryUlps>({
    //        glibc         libmvec OpenCL       CUDA
    //        f32    f64           wide   f16    f32 f64
    {exp,     1,     1,     4.5,   3,     2,     2,  1},
    {exp2,    1,     1,     4.5,   3,     2,     2,  1},
    {expm1,   1,     1,     4.5,   3,     2,     1,  1},
    {log,     1,     1,     4.5,   3,     2,     1,  1},
    {log2,    1,     2,     4.5,   3,     2,     1,  1},
    {log1p,   1,     1,     4.5,   2,     2,     1,  1},
    {sin,     1,     1,     4.5,   4,     2,     2,  2},
    {cos,     1,     1,     4.5,   4,     2,     2,  2},
    {tanh,    2,     2,     4.5,   5,     2,     2,  1},
    {erf,     1,     1,     4.5,   16,    4,     2,  2},
    {erfc,    3,     5,     5.5,   16,    4,     4,  5},
    {log10,   2,     2,     4.5,   3,     2,     2,  1},
    {tan,     1,     1,     4.5,   5,     2.5,   4,  2},
    {asin,    1,     1,     4.5,   4,     2,     2,  2},
    {acos,    1,     1,     4.5,   4,     2,     2,  2},
    {atan,    1,     1,     4.5,   5,     2,     2,  2},
    {sinh,    2,     2,     4.5,   4,     2,     3,  2},
    {cosh,    2,     2,     4.5,   4,     2,     2,  1},
    {asinh,   2,     2,     4.5,   4,     2,     3,  3},
    {acosh,   2,     2,     4.5,   4,     2,     4,  3},
    {atanh,   2,     2,     4.5,   5,     2,     3,  2},
    {cbrt,    1,     4,     4.5,   2,     2,     1,  1},
    {lgamma,  7,     4,     7.5,   none,  none,  6,  4},
    {tgamma,  8,     9,     9.5,   16,    4,     5,  10},
    {exp10,   1,     2,     4.5,   3,     2,     2,  1},
    {sinpi,   lacks, lacks, lacks, 4,     2,     1,  2},
    {cospi,   lacks, lacks, lacks, 4,     2,     1,  2},
    {erfinv,  lacks, lacks, lacks, lacks, lacks, 2,  5},
    {erfcinv, lacks, lacks, lacks, lacks, lacks, 4,  6},
    {erfcx,   lacks, lacks, lacks, lacks, lacks, 4,  4},
    {normcdf, lacks, lacks, lacks, lacks, lacks, 5,  5},
    {pow,     1,     1,     4.5,   16,    4,     4,  2},
    {atan2,   2,     1,     4.5,   6,     2,     3,  2},
    {hypot,   1,     1,     4.5,   4,     2,     3,  2},
});
// clang-format on
static_assert(library_ulps.size() + 5 == operations.size(),
              "all but quotients, roots and fmod need a row");

constexpr std::array wide_formats{Format::f64, Format::f32};

void set(FormatProfile& format, std::initializer_list<Operation> names, const Source& source,
         const std::vector<Limit>& limits = {}) {
  for (const Operation operation : names) {
    format[operation] = {source.kind, limits, false, source.evidence, std::string(source.text)};
  }
}

void set_ulps(FormatProfile& format, const Source& source,
              std::initializer_list<std::pair<Operation, double>> ulps) {
  for (const auto& [operation, limit] : ulps) set(format, {operation}, source, {{.ulps = limit}});
}

/// By the formula, or else within the source's limits.
void set_derived(FormatProfile& format, std::initializer_list<Operation> names,
                 const Source& source, const std::vector<Limit>& limits = {}) {
  set(format, names, source, limits);
  for (const Operation operation : names) {
    format[operation].may_be_derived = true;
    if (limits.empty()) format[operation].kind = Kind::correctly_rounded;
  }
}

void set_library(FormatProfile& format, const Source& source, double LibraryUlps::*column) {
  for (const LibraryUlps& row : library_ulps) {
    set(format, {row.operation}, source, {{.ulps = row.*column}});
    if (row.*column == none) set(format, {row.operation}, source);
    if (row.*column == lacks) set(format, {row.operation}, absent);
  }
  set(format, {fmod}, ieee_754);  // Its result is exact.
}

/// What a narrow format gets from an operation that is done in f32 and then rounded.
///
/// Claim: an f32 error e adds at most 2e to the last rounding, which is at most one ulp in any
/// direction. An f32 ulp is the narrow one times the ratio of their epsilons at most, and f32 has
/// so many more bits that a correctly rounded result stays so (Figueroa, SIGNUM Newsletter 30,
/// 1995).
Accuracy by_way_of_f32(Accuracy single, const FormatInfo& narrow) {
  if (single.kind == Kind::correctly_rounded || single.limits.empty()) return single;
  const double share = 2 * info(Format::f32).epsilon / narrow.epsilon;
  for (Limit& limit : single.limits) {
    // One more f32 ulp covers limits that count from the rounded result.
    limit.ulps = 1 + share * (limit.ulps + 1);
    limit.ulps_per_unit *= share;
    limit.absolute *= 2;
  }
  single.kind = Kind::from_exact;
  single.evidence = Evidence::modelled;
  single.source = "the f32 operation, then one rounding";
  return single;
}

/// Fills in the formats below f32.
Profile with_narrow_formats(Profile profile) {
  const FormatProfile single = profile[Format::f32];
  for (const FormatInfo& format : formats) {
    if (holds(format.format, Format::f32)) continue;
    FormatProfile& narrow = profile[format.format];
    // The subnormals of bf16 and TF32 are those of f32.
    narrow.may_flush = single.may_flush && format.smallest_normal == 0x1p-126;
    // CUDA's fp8 constructors saturate; the OCP specification also has a mode that does not.
    if (format.stored_bits == 8) narrow.overflow = Overflow::either;
    for (const Operation operation : operations) {
      narrow[operation] = by_way_of_f32(single[operation], format);
    }
  }
  // vload_half and vstore_half, F16C and CUDA's cvt all keep subnormals.
  profile[Format::f16].conversions_keep_subnormals = true;
  // Tensor cores may simply ignore the low 13 bits of a float.
  profile[Format::tf32].conversions_may_truncate = true;
  return profile;
}

/// A half device may flush, and may offer only rounding toward zero.
Profile with_opencl_half(Profile profile) {
  profile = with_narrow_formats(std::move(profile));
  FormatProfile& half = profile[Format::f16];
  half.may_flush = half.may_truncate = true;
  set(half, {divide, reciprocal, rsqrt}, opencl_c, {{.ulps = 1}});
  set_ulps(half, opencl_c, {{sqrt, 1.5}});
  set_library(half, opencl_c, &LibraryUlps::opencl_f16);
  return profile;
}

Profile correctly_rounded_basics() {
  Profile basics;
  for (const Format format : wide_formats) {
    set(basics[format], {divide, reciprocal, sqrt}, ieee_754);
    // (1 + u) / (1 - u) - 1 is just above 2u, which is 1 ulp.
    set_ulps(basics[format], two_roundings, {{rsqrt, 1.5}});
  }
  return basics;
}

Profile relaxed(Profile strict) {
  strict.rewrites_formulas = true;
  return strict;
}

Profile ieee() {
  Profile result = correctly_rounded_basics();
  set_library(result[Format::f32], glibc, &LibraryUlps::glibc_f32);
  set_library(result[Format::f64], glibc, &LibraryUlps::glibc_f64);
  return result;
}

Profile simd() {
  Profile result = correctly_rounded_basics();
  for (const Format format : wide_formats) {
    result[format].may_flush = true;
    set_library(result[format], libmvec, &LibraryUlps::libmvec);
    // Where operands are flushed, glibc's cbrtf gives -2^-50.7 for every subnormal.
    const double normal = info(format).smallest_normal;
    std::vector<Limit>& of_cbrt = result[format][cbrt].limits;
    of_cbrt.insert(of_cbrt.begin(),
                   {.absolute = std::ldexp(2, std::ilogb(normal) / 3), .to = normal});
    set_ulps(result[format], mkl, {{sqrt, 1}});
    // (1 + u) / (1 - 2u) - 1 is just above 3u, which is 1.5 ulps.
    set_ulps(result[format], mkl_quotient, {{rsqrt, 2}});
  }
  result[Format::bf16].dots_may_round_to_odd = true;  // Arm's BFDOT and BFMMLA.
  return result;
}

Profile fast_math() {
  Profile result = relaxed(simd());
  result.assumes_finite = true;
  FormatProfile& single = result[Format::f32];
  // The Newton step's correction can be flushed. For small or large operands that leaves the
  // unrefined 1.5 2^-12; beside the subnormal range it can double the result.
  constexpr double flushed = 0x1p-125;
  set(single, {reciprocal}, refined,
      {{.ulps = 4, .from = 0x1p-62, .to = 0x1p62},
       {.ulps = 0x1p13, .from = 0x1p-126, .to = 0x1p125}});
  set(single, {divide}, refined,
      {{.ulps = 4, .absolute = flushed, .from = 0x1p-62, .to = 0x1p62},
       {.ulps = 0x1p13, .absolute = flushed, .from = 0x1p-125, .to = 0x1p125},
       {.ulps = 0x1p24, .absolute = flushed, .to = 0x1p125}});
  set(single, {sqrt, rsqrt}, refined, {{.ulps = 4, .from = 0x1p-126}});
  return result;
}

Profile opencl() {
  Profile result = correctly_rounded_basics();
  for (const Format format : wide_formats) {
    set_ulps(result[format], opencl_c, {{rsqrt, 2}});
    set_library(result[format], opencl_c, &LibraryUlps::opencl);
  }
  result[Format::f32].may_flush = true;
  set_ulps(result[Format::f32], opencl_c, {{divide, 2.5}, {reciprocal, 2.5}, {sqrt, 3}});
  return result;
}

Profile opencl_fast() {
  Profile result = relaxed(opencl());
  result.assumes_finite = true;
  result[Format::f64].may_flush = true;
  FormatProfile& single = result[Format::f32];
  set(single, {divide}, opencl_relaxed, {{.ulps = 2.5, .from = 0x1p-62, .to = 0x1p62}});
  set(single, {reciprocal}, opencl_relaxed, {{.ulps = 2.5, .from = 0x1p-126, .to = 0x1p126}});
  set(single, {exp, exp2}, opencl_relaxed, {{.ulps = 3, .ulps_per_unit = 2}});
  set(single, {log, log2, log10}, opencl_relaxed,
      {{.absolute = 0x1p-21, .from = 0.5, .to = 2}, {.ulps = 3}});
  set(single, {sin, cos}, opencl_relaxed, {{.absolute = 0x1p-11, .to = pi}});
  set(single, {sinpi, cospi}, opencl_relaxed, {{.absolute = 0x1p-11, .to = 1}});
  set(single, {asin, acos, atan}, opencl_relaxed, {{.ulps = 4096}});
  set_derived(single,
              {expm1, log1p, exp10, tan, sinh, cosh, tanh, asinh, acosh, atanh, cbrt, pow, atan2},
              opencl_relaxed, {{.ulps = 8192}});
  return result;
}

Profile cuda() {
  Profile result = correctly_rounded_basics();
  FormatProfile& single = result[Format::f32];
  single.may_flush = true;  // atomicAdd on global memory always flushes.
  set_ulps(single, cuda_guide, {{rsqrt, 2}});
  set_library(single, cuda_guide, &LibraryUlps::cuda_f32);
  set_ulps(result[Format::f64], cuda_guide, {{rsqrt, 1}});
  set_library(result[Format::f64], cuda_guide, &LibraryUlps::cuda_f64);
  return result;
}

Profile cuda_fast() {
  Profile result = relaxed(cuda());
  FormatProfile& single = result[Format::f32];
  // Beyond 2^126 the quotient is 0, which the flushed reciprocal of x (1 / y) gives too.
  set_ulps(single, cuda_guide, {{divide, 2}, {reciprocal, 1}, {sqrt, 1}});
  // From 1024 on, ex2.approx gives 0 or infinity however its argument was rounded.
  set(single, {exp}, cuda_guide, {{.ulps = 2, .from = 1024}, {.ulps = 2, .ulps_per_unit = 1.173}});
  set(single, {log}, cuda_guide,
      {{.absolute = two_to_minus_21_41, .from = 0.5, .to = 2}, {.ulps = 3}});
  set(single, {log2}, cuda_guide, {{.absolute = 0x1p-22, .from = 0.5, .to = 2}, {.ulps = 2}});
  set(single, {sin, cos}, ptx,
      {{.absolute = two_to_minus_20_5, .to = 2 * pi},
       {.absolute = two_to_minus_14_7, .to = 314.1592653589}});
  set_ulps(single, ptx, {{tanh, 4096}});  // A relative 2^-11.
  set(single, {exp10}, cuda_guide, {{.ulps = 2, .from = 1024}, {.ulps = 2, .ulps_per_unit = 2.97}});
  set(single, {log10}, cuda_guide, {{.absolute = 0x1p-24, .from = 0.5, .to = 2}, {.ulps = 3}});
  single[pow].may_be_derived = single[tan].may_be_derived = true;
  return result;
}

/// With any flags, 16-bit quotients and roots come from the approximate f32 instructions.
Profile with_cuda_halves(Profile profile) {
  profile = with_narrow_formats(std::move(profile));
  const FormatProfile fast = cuda_fast()[Format::f32];
  for (const Format format : {Format::f16, Format::bf16}) {
    for (const Operation operation : {divide, reciprocal, sqrt}) {
      profile[format][operation] = by_way_of_f32(fast[operation], info(format));
    }
  }
  return profile;
}

/// The 16-bit tanh.approx and ex2.approx, beside the f32 operation and a rounding (PTX ISA).
Profile with_fast_cuda_halves(Profile profile) {
  profile = with_cuda_halves(std::move(profile));
  profile[Format::f16][tanh].limits.front().absolute = two_to_minus_10_987;
  profile[Format::bf16][tanh].limits.front().absolute = 0x1p-8;
  // A relative 2^-9.9. The 2^-7 of bf16 is one ulp, which its limit holds already.
  profile[Format::f16][exp2].limits.front().ulps = two_to_0_1;
  for (const Format format : {Format::f16, Format::bf16}) {
    for (const Operation operation : {tanh, exp2}) {
      profile[format][operation].source += ", or the 16-bit instruction of PTX ISA 9.1";
    }
  }
  return profile;
}

Profile tensor_core() {
  Profile result = with_cuda_halves(cuda());
  // Later generations have longer blocks and keep more bits, so V100's figures cover theirs.
  result.tensor_cores = {
      {.terms = 4, .fraction_bits = 23, .result_bits = 24, .source = std::string(block_models)}};
  return result;
}

Profile tensor_core_fp8() {
  Profile result = tensor_core();
  // Ada's figures cover the others'. One instruction may take its 32 products through two blocks.
  result.tensor_cores.push_back({.terms = 16,
                                 .blocks = 2,
                                 .fraction_bits = 13,
                                 .result_bits = 14,
                                 .source = std::string(block_models)});
  return result;
}

Profile triton() {
  Profile result = cuda();
  FormatProfile& single = result[Format::f32];
  // exp is ex2.approx(x log2(e)), like __expf. A reciprocal is div.full, like any quotient.
  const FormatProfile fast = cuda_fast()[Format::f32];
  for (const Operation operation : {exp, divide, sqrt}) single[operation] = fast[operation];
  single[reciprocal] = single[divide];
  result = with_narrow_formats(std::move(result));
  // Before H100, f32 is truncated to f16 on its way to fp8.
  result[Format::e4m3].conversions_may_truncate = true;
  result[Format::e5m2].conversions_may_truncate = true;
  result.tensor_cores = tensor_core_fp8().tensor_cores;
  result.tensor_cores.back().factor_bits = info(Format::e4m3).precision;
  return result;
}

Profile hip() {
  Profile result = opencl();
  for (const Format format : wide_formats) {
    for (const Operation operation : operations) {
      set(result[format], {operation}, amd_library, result[format][operation].limits);
    }
    set(result[format], {divide, reciprocal, fmod}, ieee_754);
    set_ulps(result[format], hip_table, {{sqrt, 1}});
  }
  result = with_opencl_half(std::move(result));
  FormatProfile& half = result[Format::f16];
  half.may_flush = half.may_truncate = false;
  half.cores_may_flush = true;  // MI200.
  // MI300 cuts an accumulator toward minus infinity, and rounds the sum to nearest. The other half
  // of a result's ulp covers its one further cut, and these figures cover MI100 and MI200 too.
  result.tensor_cores = {{.terms = 4,
                          .fraction_bits = 24,
                          .result_bits = 24,
                          .factor_bits = info(Format::tf32).precision,
                          .truncates = false,
                          .source = "the model of Xie et al. (MMA-Sim)"}};
  return result;
}

/// What the shading languages share. None has expm1, log1p, erf or gamma, nor exp, log or sin in
/// f64, nor an exact fmod.
Profile shader() {
  Profile result = relaxed({});
  result.assumes_finite = result.limits_hold_in_any_rounding = true;
  for (const Format format : wide_formats) {
    result[format].may_flush = true;
    for (const Operation operation : operations) set(result[format], {operation}, absent);
  }
  set_derived(result[Format::f32], {expm1, log1p}, spelled_out);
  return result;
}

/// Only Vulkan has f64, and there it need only be as accurate as f32.
Profile with_shader_formats(Profile profile) {
  for (const Operation operation : {divide, reciprocal, sqrt, rsqrt}) {
    Accuracy& accuracy = profile[Format::f64][operation] = profile[Format::f32][operation];
    accuracy.limits.front().ulps *= info(Format::f32).epsilon / info(Format::f64).epsilon;
  }
  return with_narrow_formats(std::move(profile));
}

/// The limit of division holds only for divisors in a range. Every quotient may also be a product
/// with the reciprocal, so it is enough that the reciprocal has that range.
void set_division(FormatProfile& own, const FormatInfo& format, const Source& source,
                  double reciprocal_ulps) {
  set_ulps(own, source, {{divide, 2.5}});
  set(own, {reciprocal}, source,
      {{.ulps = reciprocal_ulps,
        .from = format.smallest_normal,
        .to = 1 / format.smallest_normal}});
}

/// For a quotient of exponentials, whose divisor stays in the range of division up to `to`.
///
/// Claim: relative errors d in the exponentials move the argument by d, and so the result by
/// d / cosh^2 x, where d is at most 3 + 2|x| ulps. That is below 3.5 ulps of 1, and a quotient that
/// is distributed over the difference adds as much. The two sums and the quotient, perhaps by way
/// of a reciprocal, err by a relative 5.5 ulps, and all second orders by less than half an ulp.
void set_tanh(FormatProfile& own, const FormatInfo& format, double to) {
  set(own, {tanh}, inherited, {{.ulps = 6, .absolute = 7 * format.epsilon, .to = to}});
}

/// The tables of Vulkan and WGSL agree.
void set_spirv_limits(FormatProfile& own, Format format, const Source& source) {
  const bool is_half = format == Format::f16;
  set_division(own, info(format), source, 2.5);
  set_ulps(own, source, {{rsqrt, 2}});
  // 1 / rsqrt(x): (1 + 2.5 epsilon) / (1 - 2 epsilon) - 1 is just above 4.5 epsilon.
  set_ulps(own, inherited, {{sqrt, 4.51}});
  set(own, {exp, exp2}, source, {{.ulps = is_half ? 1.0 : 3.0, .ulps_per_unit = 2}});
  set(own, {log, log2}, source,
      {{.absolute = is_half ? 0x1p-7 : 0x1p-21, .from = 0.5, .to = 2}, {.ulps = 3}});
  set(own, {sin, cos}, source, {{.absolute = is_half ? 0x1p-7 : 0x1p-11, .to = pi}});
  set_tanh(own, info(format), is_half ? 9.6 : 87);
  set_derived(own, {pow, tan, sinh, cosh, asinh, acosh, atanh}, source);
  set_derived(own, {exp10, log10}, spelled_out);
  const double of_angle = is_half ? 5 : 4096;
  const double normal = info(format).smallest_normal;
  set_ulps(own, source, {{atan, of_angle}});
  set(own, {atan2}, source, {{.ulps = of_angle, .from = normal, .to = 1 / normal}});
  // The angle of x and sqrt(1 - x^2). The square errs by less than epsilon / 2, which moves the
  // root by less than sqrt(epsilon / 2), and a relative error of the root moves the angle by half
  // of it.
  set(own, {asin, acos}, inherited, {{.ulps = of_angle, .absolute = is_half ? 0x1p-5 : 0x1p-11}});
}

/// In f32, tanh may also err by `tanh_error`.
Profile spirv_shader(const Source& source, double tanh_error) {
  Profile result = shader();
  result.rounding = Rounding::any;
  set_spirv_limits(result[Format::f32], Format::f32, source);
  double& absolute = result[Format::f32][tanh].limits.front().absolute;
  absolute = std::max(absolute, tanh_error);
  result = with_shader_formats(std::move(result));
  FormatProfile& half = result[Format::f16];
  half.may_flush = true;
  half.conversions_keep_subnormals = false;
  set_spirv_limits(half, Format::f16, source);
  return result;
}

/// The looser of the fast functions, which are the default, and the precise ones.
Profile metal() {
  Profile result = shader();
  FormatProfile& single = result[Format::f32];
  set_division(single, info(Format::f32), msl, 1);
  set_ulps(single, msl, {{rsqrt, 2}, {pow, 16}});
  single[pow].may_be_derived = true;
  // x rsqrt(x): (1 + 2 epsilon)(1 + epsilon) - 1 is just above 3 epsilon.
  set_ulps(single, inherited, {{sqrt, 3.01}});
  set(single, {exp, exp2}, msl, {{.ulps = 4, .to = 0.5}, {.ulps = 3, .ulps_per_unit = 2}});
  set(single, {log}, msl, {{.absolute = 0x1p-21, .from = 0.5, .to = 2}, {.ulps = 4}});
  set(single, {log2}, msl, {{.absolute = 0x1p-22, .from = 0.5, .to = 2}, {.ulps = 4}});
  set(single, {sin, cos}, msl, {{.absolute = 0x1p-13, .to = pi}});
  set(single, {sinpi, cospi}, msl, {{.absolute = 0x1p-13, .to = 1}});
  set_ulps(single, msl, {{atan, 5}});
  set_derived(single, {tan, atan2}, msl, {{.ulps = 6}});
  set_tanh(single, info(Format::f32), 43.5);  // From exp(2x).
  result = with_shader_formats(std::move(result));
  for (const Format format : {Format::f32, Format::f16, Format::bf16}) {
    result[format].may_flush = result[format].may_truncate = true;
  }
  return result;
}

/// Ranks accuracies that have one limit, in ulps, for normal arguments. No kernel calls what its
/// platform lacks.
std::pair<double, Kind> looseness(const Accuracy& accuracy) {
  if (accuracy.source == absent.text) return {-1, accuracy.kind};
  if (accuracy.kind == Kind::correctly_rounded) return {0, accuracy.kind};
  if (accuracy.limits.empty()) return {std::numeric_limits<double>::infinity(), accuracy.kind};
  const double half = accuracy.kind == Kind::from_rounded ? 0.5 : 0;
  return {accuracy.limits.back().ulps + half, accuracy.kind};
}

Profile portable() {
  Profile result = with_narrow_formats(simd());
  for (const Profile& other : {with_opencl_half(opencl()), with_cuda_halves(cuda())}) {
    for (const FormatInfo& format : formats) {
      FormatProfile& own = result[format.format];
      own.may_flush = own.may_flush || other[format.format].may_flush;
      own.may_truncate = own.may_truncate || other[format.format].may_truncate;
      for (const Operation operation : operations) {
        const Accuracy& theirs = other[format.format][operation];
        if (looseness(theirs) > looseness(own[operation])) own[operation] = theirs;
      }
    }
  }
  return result;
}

FormatProfile opencl_half_forms() {
  FormatProfile single = opencl()[Format::f32];
  set(single, {divide, reciprocal, sqrt, rsqrt, exp, exp2, exp10, log, log2, log10, pow}, opencl_c,
      {{.ulps = 8192}});
  set(single, {sin, cos, tan}, opencl_c, {{.ulps = 8192, .to = 0x1p16}});
  return single;
}

}  // namespace

Profile detail::with_grade(Profile profile, Grade grade) {
  if (grade == Grade::cuda_intrinsic) profile[Format::f32] = cuda_fast()[Format::f32];
  if (grade == Grade::opencl_half) profile[Format::f32] = opencl_half_forms();
  if (grade == Grade::opencl_relaxed) profile[Format::f32] = opencl_fast()[Format::f32];
  return profile;
}

const std::vector<Profile>& profiles() {
  // Some limits are computed, and the caller's modes must not reach them.
  static const std::vector<Profile> all = detail::in_default_modes([] {
    const auto row = [](std::string_view name, Profile figures, std::string_view summary) {
      figures.name = name;
      figures.summary = summary;
      return figures;
    };
    return std::vector<Profile>{
        row("ieee", with_narrow_formats(ieee()), "scalar code with subnormals and glibc's libm"),
        row("simd", with_narrow_formats(simd()), "CPU vector code, which may flush subnormals"),
        row("fast-math", with_narrow_formats(fast_math()), "GCC or Clang with -ffast-math"),
        row("opencl", with_opencl_half(opencl()), "OpenCL C, full profile"),
        row("opencl-fast", with_opencl_half(opencl_fast()), "OpenCL C with -cl-fast-relaxed-math"),
        row("cuda", with_cuda_halves(cuda()), "CUDA with nvcc's default flags"),
        row("cuda-fast", with_fast_cuda_halves(cuda_fast()),
            "CUDA with -use_fast_math, sm_52 and later"),
        row("tensor-core", tensor_core(),
            "cuda, with dot products on V100 to B200 tensor cores: 16-bit and TF32 operands"),
        row("tensor-core-fp8", tensor_core_fp8(),
            "tensor-core, and the fp8 units of Ada, H100 and B200"),
        row("triton", triton(),
            "Triton on NVIDIA: fast exp, division and sqrt, and dot products in TF32"),
        row("hip", hip(),
            "HIP on MI100 to MI300, with dot products of 16-bit operands on matrix cores"),
        row("vulkan", spirv_shader(spirv, 0), "Vulkan shaders, which may round either way"),
        row("webgpu", spirv_shader(wgsl, 1e-5), "WGSL shaders, which may round either way"),
        row("metal", metal(), "Metal, with fast math or without"),
        row("portable", portable(), "covers simd, opencl and cuda"),
    };
  });
  return all;
}

Profile profile(std::string_view name) {
  const auto name_of = [](const Profile& known) { return known.name; };
  return detail::by_name(profiles(), name_of, name, "profile");
}

}  // namespace errbound

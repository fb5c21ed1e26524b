#pragma once

// What the running analysis puts in force, as the rules see it.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/number/rules.hpp>
#include <errbound/number/session.hpp>

#include "number/model.hpp"

namespace errbound::detail {

using Models = std::array<Model, formats.size()>;

/// A profile, as the rules use it.
struct Platform {
  Models operations;
  Models conversions;
  std::vector<TensorCore> tensor_cores;
};

/// Settings are never changed or freed, so any thread may hold one.
struct Setting {
  const Platform* platform;
  Order order;
  std::optional<Format> operand;
  Formats declared;
  std::uint32_t origin;  ///< Equal for equal profiles, orders and operand formats.

  const Model& operator[](Format format) const {
    return platform->operations[static_cast<std::size_t>(format)];
  }
  const Model& conversion(Format format) const {
    return platform->conversions[static_cast<std::size_t>(format)];
  }
};

/// Null outside an analysis.
inline std::atomic<const Setting*> running_setting{nullptr};

const Setting& setting_of(const Arithmetic& arithmetic, Formats declared);
const Setting& default_setting();

/// The models that analyses under this profile use. Only tests change them.
Platform& platform_of(const Profile& profile);
inline Models& models_of(const Profile& profile) { return platform_of(profile).operations; }

/// Fails the running analysis once the kernel returns. Outside one, it throws Error.
void refuse(const std::string& message);

/// Counts from 1 in each run of a kernel.
std::uint32_t next_serial();

void note_unordered_sum(std::uint64_t terms);

/// Where one operation is carried out.
struct Context {
  explicit Context(Target target)
      : setting(current()),
        model(setting[target.declared ? setting.declared.compute : target.format]),
        storage(target.declared ? setting.declared.storage : target.format),
        direction(target.rounding == Rounding::any ? setting.declared.direction : target.rounding) {
  }

  Format format() const { return model.format.format; }

  /// What `stored` or `passed` rounds to.
  Format memory(Unary operation) const {
    return operation == Unary::stored || holds(storage, Format::f32) ? storage : format();
  }

  /// What the factors of a product may be cut to.
  Format operand() const {
    return setting.operand && !holds(*setting.operand, format()) ? *setting.operand : format();
  }

  const Setting& setting;
  const Model& model;
  Format storage;
  Rounding direction;  ///< Of `Rounded`.

 private:
  static const Setting& current() {
    const Setting* running = running_setting.load(std::memory_order_acquire);
    return running != nullptr ? *running : default_setting();
  }
};

}  // namespace errbound::detail

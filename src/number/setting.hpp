#pragma once

// What the running analysis puts in force, as the rules see it.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include <errbound/number/rules.hpp>
#include <errbound/number/session.hpp>

#include "number/model.hpp"

namespace errbound::detail {

using Models = std::array<Model, formats.size()>;

/// Settings are never changed or freed, so any thread may hold one.
struct Setting {
  const Models* models;
  Order order;
  Formats declared;
  std::uint32_t origin;  ///< Equal for equal profiles and orders.

  const Model& operator[](Format format) const {
    return (*models)[static_cast<std::size_t>(format)];
  }
};

/// Null outside an analysis.
inline std::atomic<const Setting*> running_setting{nullptr};

const Setting& setting_of(const Arithmetic& arithmetic, Formats declared);
const Setting& default_setting();

/// The models that analyses under this profile use. Only tests change them.
Models& models_of(const Profile& profile);

/// Fails the running analysis once the kernel returns. Outside one, it throws Error.
void refuse(const std::string& message);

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

  const Setting& setting;
  const Model& model;
  Format storage;      ///< What `stored` rounds to.
  Rounding direction;  ///< Of `Rounded`.

 private:
  static const Setting& current() {
    const Setting* running = running_setting.load(std::memory_order_acquire);
    return running != nullptr ? *running : default_setting();
  }
};

}  // namespace errbound::detail

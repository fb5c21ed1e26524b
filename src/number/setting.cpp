#include "number/setting.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "number/host.hpp"

namespace errbound::detail {
namespace {

class Registry {
 public:
  Models& models(const Profile& profile) {
    const std::lock_guard lock(mutex_);
    for (auto& [known, made] : platforms_) {
      if (known == profile) return made;
    }
    Models made;
    for (std::size_t i = 0; i < formats.size(); ++i) {
      made[i] = make_model(profile, formats[i].format);
    }
    return platforms_.emplace_back(profile, std::move(made)).second;
  }

  const Setting& setting(const Arithmetic& arithmetic, Formats declared) {
    const Models* platform = &models(arithmetic.profile);
    const Order order = arithmetic.order;
    const std::lock_guard lock(mutex_);
    const Key key{platform, order.kind(), order.count(), order.width()};
    const std::uint32_t origin =
        origins_.try_emplace(key, static_cast<std::uint32_t>(origins_.size())).first->second;
    return settings_.try_emplace({origin, declared}, Setting{platform, order, declared, origin})
        .first->second;
  }

 private:
  using Key = std::tuple<const Models*, Order::Kind, std::uint64_t, std::uint64_t>;

  std::mutex mutex_;
  std::deque<std::pair<Profile, Models>> platforms_;
  std::map<Key, std::uint32_t> origins_;
  std::map<std::pair<std::uint32_t, Formats>, Setting> settings_;
};

Registry& registry() {
  static auto* const immortal = new Registry;  // Static destructors may still compute.
  return *immortal;
}

}  // namespace

Models& models_of(const Profile& profile) {
  return *in_default_modes([&] { return &registry().models(profile); });
}

const Setting& setting_of(const Arithmetic& arithmetic, Formats declared) {
  return *in_default_modes([&] { return &registry().setting(arithmetic, declared); });
}

const Setting& default_setting() {
  static const Setting& setting = setting_of({}, {});
  return setting;
}

}  // namespace errbound::detail

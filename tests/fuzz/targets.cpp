// The libFuzzer targets. They share one program, and ERRBOUND_FUZZ_TARGET picks one.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <map>

#include <errbound/io/profile_file.hpp>

#include "fuzz/exercise.hpp"
#include "io/readers.hpp"

namespace errbound::fuzz {
namespace {

void text(std::string_view bytes) { exercise(bytes); }

void npy(std::string_view bytes) {
  if (!detail::is_npy(bytes)) return;
  exercise(bytes);
  exercise(bytes, "bf16");
}

void npz(std::string_view bytes) {
  if (!detail::is_zip(bytes)) return;
  exercise(bytes);
  exercise(bytes, "x");
}

void safetensors(std::string_view bytes) {
  attempt([&] {
    detail::InputFile file("input", std::string(bytes));
    for (const detail::Member& member : detail::safetensors_members(file)) {
      attempt([&] { use(detail::binary_array(member.load())); });
    }
  });
}

/// The first line is the selector, and the rest is the file.
void selector(std::string_view bytes) {
  const std::size_t end = bytes.find('\n');
  if (end != std::string_view::npos) exercise(bytes.substr(end + 1), bytes.substr(0, end));
}

void profile_file(std::string_view bytes) {
  static const int file = memfd_create("profile", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) >= 0, "scratch");
  attempt([] { read_profile("/dev/fd/" + std::to_string(file)); });
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets{{"text", text},         {"npy", npy},
                                              {"npz", npz},           {"safetensors", safetensors},
                                              {"selector", selector}, {"profile", profile_file}};
  const char* name = std::getenv("ERRBOUND_FUZZ_TARGET");
  return targets.at(name == nullptr ? "text" : name);
}

}  // namespace
}  // namespace errbound::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = errbound::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Maps large input files, and reports those that change while they are mapped.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>
#include <mutex>
#include <span>
#include <tuple>

#include <errbound/error.hpp>

#include "io/mapping.hpp"

namespace errbound::detail {
namespace {

/// A smaller part is copied within milliseconds.
constexpr std::uint64_t least_mapped_bytes = std::uint64_t{4} << 20;

struct MappedFile {
  std::span<char> pages;
  int descriptor;
  struct stat status;
  std::string origin;
  std::string bus_error_message;  ///< A signal's handler cannot build it.
};

struct MappedFiles {
  std::mutex mutex;
  std::list<MappedFile> all;
  std::string program;
  int exit_code = 0;
  struct sigaction earlier {};
};

/// Null until mapping is turned on. It is never freed, since a static Array may outlive it.
MappedFiles* mapped_files = nullptr;

/// Files are mapped before threads read them, so the list stands still.
constexpr auto on_bus_error = [](int signal, siginfo_t* cause, auto) {
  const auto address = reinterpret_cast<std::uintptr_t>(cause->si_addr);
  for (const MappedFile& file : mapped_files->all) {
    if (address - reinterpret_cast<std::uintptr_t>(file.pages.data()) >= file.pages.size()) {
      continue;
    }
    // Several threads may meet the end at once, and the message is one line.
    static std::atomic_flag is_ending;
    while (is_ending.test_and_set()) ::pause();
    std::ignore =
        ::write(STDERR_FILENO, file.bus_error_message.data(), file.bus_error_message.size());
    ::_exit(mapped_files->exit_code);
  }
  ::sigaction(signal, &mapped_files->earlier, nullptr);
  ::raise(signal);
};

void unmap(std::span<char> pages) {
  const std::lock_guard lock(mapped_files->mutex);
  mapped_files->all.remove_if([&](const MappedFile& file) {
    if (file.pages.data() != pages.data()) return false;
    ::close(file.descriptor);
    return true;
  });
  ::munmap(pages.data(), pages.size());
}

std::shared_ptr<const Mapping> map_if_large(const std::string& origin, int descriptor,
                                            std::uint64_t offset, std::uint64_t count) {
  if (count < least_mapped_bytes) return nullptr;
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || offset + count > std::uint64_t(status.st_size)) {
    return nullptr;
  }
  const std::size_t skipped = offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  auto* const first = ::mmap(nullptr, skipped + count, PROT_READ, MAP_PRIVATE, descriptor,
                             static_cast<off_t>(offset - skipped));
  if (first == MAP_FAILED) return nullptr;
  const std::span pages(static_cast<char*>(first), skipped + count);
  std::shared_ptr<const Mapping> mapping(new Mapping(pages.data() + skipped, count),
                                         [pages](const Mapping* part) {
                                           delete part;
                                           unmap(pages);
                                         });
  const int own = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (own < 0) return nullptr;
  const std::lock_guard lock(mapped_files->mutex);
  mapped_files->all.push_back(
      {pages, own, status, origin,
       mapped_files->program + ": " + origin +
           ": the file was truncated, or its device failed, while it was read\n"});
  return mapping;
}

void require_unchanged() {
  const auto version = [](const struct stat& status) {
    return std::tuple(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  };
  const std::lock_guard lock(mapped_files->mutex);
  for (const MappedFile& file : mapped_files->all) {
    struct stat now {};
    if (::fstat(file.descriptor, &now) != 0 || version(now) != version(file.status)) {
      throw Error(file.origin + ": the file was written while it was read");
    }
  }
}

}  // namespace

void map_large_files(std::string_view program, int exit_code) {
  if (mapped_files != nullptr) return;
  mapped_files = new MappedFiles;
  mapped_files->program = program;
  mapped_files->exit_code = exit_code;
  file_mapper = {map_if_large, require_unchanged};
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, &mapped_files->earlier);
}

}  // namespace errbound::detail

#include "io/atomic_write.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

#include <errbound/error.hpp>

#include "io/message.hpp"

namespace errbound::detail {
namespace {

namespace fs = std::filesystem;

/// The file that a chain of links ends in. It need not exist.
fs::path link_target(fs::path path) {
  constexpr int longest_chain = 40;
  std::error_code no_link;
  for (int links = 0; links < longest_chain; ++links) {
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Makes a rename outlast a power cut. Not every file system can, and the file is whole either way.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open((folder / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

/// New contents for a path. They are discarded unless commit() succeeds.
class Draft {
 public:
  explicit Draft(fs::path path) : path_(std::move(path)) {
    std::error_code problem;
    const fs::file_status old = fs::status(path_, problem);
    if (old.type() == fs::file_type::none) refuse(problem.value());
    if (fs::exists(old) && !fs::is_regular_file(old)) {
      file_ = std::fopen(path_.c_str(), "wbe");
      require(file_ != nullptr);
      return;
    }
    // A rename needs only the folder's permission, but a read-only file is meant to stay.
    if (fs::exists(old)) require(::access(path_.c_str(), W_OK) == 0);
    target_ = link_target(path_);
    open_temporary();
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions() & fs::perms::all, problem);
  }

  ~Draft() {
    if (file_ != nullptr) std::fclose(file_);
    if (!temporary_.empty()) std::remove(temporary_.c_str());
  }

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void append(std::string_view bytes) {
    require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
  }

  void commit() {
    require(std::fflush(file_) == 0);
    if (!temporary_.empty()) require(::fsync(::fileno(file_)) == 0 || errno == EINVAL);
    require(std::fclose(std::exchange(file_, nullptr)) == 0);
    if (temporary_.empty()) return;
    require(std::rename(temporary_.c_str(), target_.c_str()) == 0);
    temporary_.clear();
    sync_folder(target_.parent_path());
  }

 private:
  /// Beside the target, since a rename cannot cross file systems.
  void open_temporary() {
    const std::string stem = ".errbound-" + std::to_string(::getpid()) + '-';
    for (unsigned attempt = 0; file_ == nullptr; ++attempt) {
      temporary_ = target_.parent_path() / (stem + std::to_string(attempt) + ".tmp");
      file_ = std::fopen(temporary_.c_str(), "wbxe");
      require(file_ != nullptr || errno == EEXIST);
    }
  }

  void require(bool succeeded) const {
    if (!succeeded) refuse(errno);
  }

  [[noreturn]] void refuse(int error_number) const {
    throw Error(printable(path_.string()) +
                ": cannot be written: " + std::generic_category().message(error_number));
  }

  fs::path path_;
  fs::path target_;
  fs::path temporary_;  ///< Empty if the path is written directly.
  std::FILE* file_ = nullptr;
};

}  // namespace

void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const AppendBytes&)>& write) {
  if (path.empty()) throw Error("the name of the file to write is empty");
  Draft draft(path);
  write([&draft](std::string_view bytes) { draft.append(bytes); });
  draft.commit();
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  write_atomically(path, [bytes](const AppendBytes& append) { append(bytes); });
}

}  // namespace errbound::detail

#include "io/input_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <errbound/error.hpp>

#include "io/limits.hpp"
#include "io/text.hpp"

namespace errbound::detail {

InputFile::InputFile(const std::filesystem::path& path) : origin_("standard input"), file_(stdin) {
  if (path != standard_input_name) {
    origin_ = printable(path.string());
    opened_.reset(std::fopen(path.c_str(), "rbe"));
    file_ = opened_.get();
    struct stat status {};
    if (!opened_ || ::fstat(::fileno(file_), &status) != 0) refuse(errno);
    // The files that a kernel makes up as they are read claim to be empty.
    if (S_ISREG(status.st_mode) && status.st_size > 0) seekable_size_ = status.st_size;
  }
  read_start();
}

InputFile::InputFile(std::string origin, std::string bytes)
    : origin_(std::move(origin)), held_(std::move(bytes)) {
  read_start();
}

std::uint64_t InputFile::size() { return seekable_size_ ? *seekable_size_ : piped_bytes().size(); }

bool InputFile::is_longer_than(std::uint64_t count) {
  if (seekable_size_ || count >= most_piped_bytes) return size() > count;
  hold(count + 1);
  return held_.size() > count;
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) {
  if (!seekable_size_) return std::string(piped_bytes().substr(offset, count));
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        ::pread(*descriptor(), &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0) throw Error(origin_ + ": the file was truncated while it was read");
    if (got < 0 && errno != EINTR) refuse(errno);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return bytes;
}

FileBytes InputFile::part(std::uint64_t offset, std::uint64_t count) {
  if (seekable_size_ && file_mapper.map != nullptr) {
    if (auto mapping = file_mapper.map(origin_, *descriptor(), offset, count)) return {mapping};
  }
  return {read(offset, count)};
}

std::string_view InputFile::text() {
  require_text(origin_, start().substr(0, 16384));
  const std::uint64_t known_size = seekable_size_.value_or(0);
  if (known_size <= most_text_bytes) {
    held_.reserve(known_size);
    hold(most_text_bytes + 1);
  }
  if (known_size > most_text_bytes || held_.size() > most_text_bytes) {
    throw Error(origin_ + ": the text is above the limit of " +
                count_text(most_text_bytes, "byte") + "; use .npy");
  }
  return held_;
}

std::optional<int> InputFile::descriptor() const {
  if (!seekable_size_) return std::nullopt;
  return ::fileno(file_);
}

std::string_view InputFile::piped_bytes() {
  hold(most_piped_bytes + 1);
  if (held_.size() > most_piped_bytes) {
    throw Error(origin_ + ": the pipe is above the limit of " +
                count_text(most_piped_bytes, "byte") + "; use a file");
  }
  return held_;
}

void InputFile::read_start() {
  hold(start_size);
  if (held_.empty()) throw Error(origin_ + ": the file is empty");
}

void InputFile::hold(std::uint64_t count) {
  std::array<char, 16384> chunk{};
  while (file_ != nullptr && held_.size() < count && std::feof(file_) == 0) {
    held_.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file_));
    if (std::ferror(file_) != 0) refuse(errno);
  }
}

void InputFile::refuse(int error_number) const {
  throw Error(origin_ + ": cannot be read: " + std::generic_category().message(error_number));
}

}  // namespace errbound::detail

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>

#include <errbound/io/write_npy.hpp>

#include "files.hpp"
#include "io/atomic_write.hpp"

namespace errbound::io_test {
namespace {

namespace fs = std::filesystem;
using detail::write_atomically;

TEST_CASE("write: a file is replaced through a link, and keeps its permissions") {
  const ScratchFolder folder;
  write_atomically(folder / "file", "old");
  fs::permissions(folder / "file", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", folder / "link");
  write_atomically(folder / "link", "new");
  CHECK(bytes_of(folder / "file") == "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "file").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(folder.file_count() == 2);
}

TEST_CASE("write: a lack of space leaves the old file whole, and nothing beside it") {
  const ScratchFolder folder;
  write_atomically(folder / "file", "old");
  rlimit saved{};
  getrlimit(RLIMIT_FSIZE, &saved);
  const rlimit tight{100, saved.rlim_max};
  for (const std::size_t size : {200U, 200'000U}) {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::string message =
        error_of([&] { write_atomically(folder / "file", std::string(size, 'x')); });
    setrlimit(RLIMIT_FSIZE, &saved);
    std::signal(SIGXFSZ, handler);
    check_has(message, "file: cannot be written: File too large");
    CHECK(bytes_of(folder / "file") == "old");
    CHECK(folder.file_count() == 1);
  }
}

TEST_CASE("write: a kill leaves the old file whole") {
  const ScratchFolder folder;
  write_atomically(folder / "file", "old");
  const pid_t child = fork();
  if (child == 0) {
    write_atomically(folder / "file", [](const detail::AppendBytes& append) {
      append(std::string(200'000, 'x'));
      std::raise(SIGKILL);
    });
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WIFSIGNALED(status));
  CHECK(bytes_of(folder / "file") == "old");
}

TEST_CASE("write: a pipe is written directly, and a bad path is named") {
  const ScratchFolder folder;
  ScratchPipe pipe;
  write_atomically(pipe.write_end(), "1 2 3");
  pipe.finish();
  CHECK(bytes_of(pipe.read_end()) == "1 2 3");
  check_has(error_of([&] { write_atomically(folder / "no/file", ""); }),
            "no/file: cannot be written: No such file or directory");
  check_has(error_of([&] { write_atomically(folder / ".", ""); }), "Is a directory");
}

TEST_CASE("write: .npy files have the bytes that numpy writes") {
  const ScratchFolder folder;
  const auto check_same = [&](const std::string& name, const std::vector<double>& values,
                              const Shape& shape, Format format) {
    write_npy(folder / "x.npy", values, shape, format);
    CHECK(bytes_of(folder / "x.npy") == bytes_of(data_file("npy/" + name + ".npy")));
  };
  const std::vector<double> tenths{0, 0.1, 0.2, 0.3, 0.4, 0.5};
  check_same("f8-little", tenths, {2, 3}, Format::f64);
  check_same("f4-little", tenths, {2, 3}, Format::f32);
  check_same("scalar", {2.5}, {}, Format::f32);
}

TEST_CASE("write: .npy values are rounded to their format, and must fit it") {
  const ScratchFolder folder;
  const fs::path path = folder / "x.npy";
  write_npy(path, std::vector{0.1, -HUGE_VAL}, {2}, Format::f16);
  CHECK(read_array(path).format() == Format::f16);
  CHECK(read_array(path).rounded_to(Format::f64) == std::vector{0x1.998p-4, -HUGE_VAL});
  write_npy(path, std::vector(40'000, 0.1), {40'000}, Format::bf16);
  check_has(error_of([&] {
              write_npy(path, std::vector{1.0, 500.0}, {2}, Format::e4m3);
            }),
            "element 1 is too large for e4m3");
  check_has(error_of([&] {
              write_npy(path, std::vector{1.0}, {2, 3}, Format::f32);
            }),
            "the shape has 2 by 3 elements, but the data has 1");
  CHECK(read_array(path).format() == Format::f32);
  CHECK(read_array(path).rounded_to(Format::f64) == std::vector(40'000, 0x1.9ap-4));
}

}  // namespace
}  // namespace errbound::io_test

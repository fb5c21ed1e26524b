#include "source/compiler/clang.hpp"

#include <fstream>
#include <optional>
#include <regex>
#include <sstream>

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <errbound/error.hpp>

#include "cuda_prelude_text.hpp"
#include "io/scan.hpp"
#include "source/compiler/prune.hpp"

namespace errbound::source {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The prelude stands for the toolkit's headers, whether or not they are installed.
constexpr std::string_view cuda_headers =
    "cuda cuda_runtime cuda_runtime_api cuda_fp16 cuda_bf16 cuda_profiler_api cuda_gl_interop "
    "vector_types vector_functions driver_types builtin_types device_functions math_constants "
    "device_launch_parameters mma cooperative_groups cooperative_groups/reduce "
    "cooperative_groups/scan cublas cublas_v2 cublasLt cudnn cufft cufftXt curand curand_kernel "
    "cusparse cusparse_v2 cusolverDn cusolverSp cuComplex nccl npp nvml nvrtc";

/// It holds the files of one compilation, and runs clang on them.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    llvm::SmallString<128> made;
    if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("errbound", made)) {
      throw Error("cannot make a temporary directory: " + error.message());
    }
    path_ = made.str().str();
  }
  ~ScratchDirectory() { llvm::sys::fs::remove_directories(path_.string()); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  std::string path(const std::string& name) const { return path_ / name; }

  std::string write(const std::string& name, std::string_view text) const {
    fs::create_directories((path_ / name).parent_path());
    if (!(std::ofstream(path_ / name, std::ios::binary) << text << std::flush)) {
      throw Error("cannot write " + path(name));
    }
    return path(name);
  }

  /// What clang writes. Nothing if it fails.
  std::optional<std::string> clang(const Words& flags) const {
    const Words words = Words{ERRBOUND_CLANG} + flags + Words{"-o", path("output")};
    const std::vector<llvm::StringRef> arguments(words.begin(), words.end());
    const std::string log = write("log", "");
    std::string trouble;
    bool has_not_started = false;
    const int status = llvm::sys::ExecuteAndWait(words.front(), arguments, llvm::None,
                                                 {llvm::StringRef(), {log}, {log}}, 0, 0, &trouble,
                                                 &has_not_started);
    if (has_not_started) throw Error("cannot run " + words.front() + ": " + trouble);
    return status == 0 ? std::optional(read("output")) : std::nullopt;
  }

  std::string messages() const {
    std::string text = read("log");
    // The wrapper that includes the user's file is of no interest.
    text = std::regex_replace(text, std::regex("In file included from <command line>.*\n"), "");
    // A line whose macros were expanded may be very long.
    std::string lines;
    for (const std::string_view line : detail::split_at("\n", text)) {
      if (!line.empty()) lines.append(lines.empty() ? "" : "\n").append(line.substr(0, 300));
    }
    return lines;
  }

 private:
  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path_ / name, std::ios::binary).rdbuf();
    return text.str();
  }

  fs::path path_;
};

Words dialect_of(const SourceFile& file, int year = 17) {
  // With a rounding mode that it cannot know, clang folds no inexact operation on constants.
  const Words strict{"-O0", "-frounding-math", "-ffp-contract=off", "-fno-builtin",
                     "-w",  "-ferror-limit=3"};
  if (file.language == Language::opencl) {
    return strict + Words{"-cl-std=CL1.2", "--target=spir64", "-fgnu89-inline", "-Xclang",
                          "-fexperimental-strict-floating-point"};
  }
  Words flags = file.language == Language::c ? Words{"-std=gnu17", "-fgnu89-inline"}
                                             : Words{"-std=gnu++" + std::to_string(year),
                                                     "-Drestrict=__restrict",
                                                     "-Wno-register",
                                                     "-Wno-narrowing",
                                                     "-Wno-reserved-user-defined-literal",
                                                     "-fno-threadsafe-statics"};
#ifdef __x86_64__
  // Clang 14 has _Float16 only with AVX-512, which the code is not to take as given.
  flags =
      flags + Words{"-march=x86-64-v3", "-mlong-double-64", "-mavx512fp16",   "-U__AVX512F__",
                    "-U__AVX512BW__",   "-U__AVX512DQ__",   "-U__AVX512VL__", "-U__AVX512FP16__"};
#endif
  return strict + flags;
}

const Words to_bitcode{"-c",
                       "-emit-llvm",
                       "-g",
                       "-Xclang",
                       "-disable-llvm-passes",
                       "-fno-discard-value-names",
                       "-fstandalone-debug",
                       "-fdebug-compilation-dir=."};

[[noreturn]] void refuse_file(const SourceFile& file, const std::string& messages) {
  const std::size_t error = messages.find("error: ");
  const bool is_about_name = error != std::string::npos &&
                             messages.substr(0, error).find("<function>:") != std::string::npos;
  if (is_about_name) {
    const std::string_view line = std::string_view(messages).substr(error + 7);
    const std::string cause(
        detail::contains(line, "overloaded function")
            ? "it is overloaded, or a template that needs its arguments, as in f<float>"
            : line.substr(0, line.find('\n')));
    throw Error(file.path.string() + " has no single function '" + file.function + "': " + cause);
  }
  throw Error(file.path.string() + " does not compile:\n" + messages);
}

/// A library's header that is not installed counts as empty, and is listed.
std::optional<std::string> preprocess(const SourceFile& file, int year,
                                      const ScratchDirectory& scratch, Compiled& compiled) {
  std::string wrapper = "#line 1 \"<command line>\"\n";
  Words flags =
      dialect_of(file, year) + Words{"-E", "-x", file.language == Language::c ? "c" : "c++"};
  if (file.language == Language::cuda) {
    for (const std::string_view header : detail::split_at(" ", cuda_headers)) {
      scratch.write("toolkit/" + std::string(header) + ".h", "");
    }
    flags = flags + Words{"-I", scratch.path("toolkit"), "-D__CUDACC__", "-D__NVCC__"};
    if (file.for_device) flags.emplace_back("-D__CUDA_ARCH__=800");
  }
  scratch.write("prelude/errbound_prelude.h",
                file.language == Language::cuda
                    ? cuda_prelude_text
                    : "void " + std::string(assembly_function) + "(void);");
  wrapper += "#include <errbound_prelude.h>\n";
  // The user's macros come after the prelude, whose names they would replace.
  for (std::string flag : file.flags) {
    if (flag.starts_with("-D")) {
      if (flag.find('=') == std::string::npos) flag += "=1";
      flag[flag.find('=')] = ' ';
      wrapper += "#define " + flag.substr(2) + "\n";
    } else {
      flags.push_back(flag);
    }
  }
  // From the wrapper's own directory nothing is found, so the path stays as the user gave it.
  wrapper += "#include \"" + file.path.string() + "\"\n#line 1 \"<function>\"\n";
  wrapper += std::string(file.language == Language::c ? "void* " : "auto ") +
             std::string(entry_variable) + " = &" + file.function + ";\n";
  flags = flags + Words{"-isystem",
                        scratch.path("prelude"),
                        "-iquote",
                        ".",
                        "-idirafter",
                        scratch.path("missing"),
                        scratch.write("wrapper/.errbound-wrapper", wrapper)};
  const std::regex not_found(
      "fatal error: '([\\w+-][\\w.+-]*(/[\\w+-][\\w.+-]*)*)' file not found\n.*<");
  for (;;) {
    if (std::optional<std::string> text = scratch.clang(flags)) return text;
    const std::string messages = scratch.messages();
    std::smatch match;
    if (!std::regex_search(messages, match, not_found) ||
        std::ranges::count(compiled.missing_headers, match.str(1)) > 0) {
      return std::nullopt;
    }
    compiled.missing_headers.push_back(match.str(1));
    scratch.write("missing/" + match.str(1), "");
  }
}

}  // namespace

Compiled run_clang(const SourceFile& file) {
  const ScratchDirectory scratch;
  Compiled compiled;
  std::optional<std::string> bitcode;
  std::string messages;
  if (file.language == Language::opencl) {
    bitcode = scratch.clang(dialect_of(file) + to_bitcode + file.flags +
                            Words{"-x", "cl", (fs::path(".") / file.path).string()});
    messages = scratch.messages();
  } else {
    // Some code is C++17 and no later, as where it defines its own lerp.
    const int last_year = file.language == Language::c ? 17 : 20;
    for (int year = 17; year <= last_year && !bitcode; year += 3) {
      const std::optional<std::string> whole = preprocess(file, year, scratch, compiled);
      messages = scratch.messages();
      if (!whole) continue;
      Preprocessed text = prune(*whole, entry_variable, file.for_device);
      compiled.system_files = std::move(text.system_files);
      const Words flags = dialect_of(file, year) + to_bitcode;
      const std::string name = file.language == Language::c ? "unit.i" : "unit.ii";
      bitcode = scratch.clang(flags + Words{scratch.write(name, text.pruned)});
      messages = scratch.messages();
      if (!bitcode && year == last_year)
        bitcode = scratch.clang(flags + Words{scratch.write(name, text.whole)});
    }
  }
  if (!bitcode) {
    for (const std::string& header : compiled.missing_headers) {
      messages += "\n<" + header + "> was not found; give its directory with -I if it is needed";
    }
    refuse_file(file, messages);
  }
  compiled.bitcode = std::move(*bitcode);
  return compiled;
}

}  // namespace errbound::source

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <CL/opencl.hpp>

namespace examples {

template <class T>
concept Uploadable = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// One OpenCL device, with its context and an in-order queue.
class OpenClDevice {
 public:
  /// "NUMBER: PLATFORM: DEVICE" for each device.
  static std::vector<std::string> list();

  /// The device with this number, or else the first whose line in list() holds this text, in either
  /// case. Throws, listing the devices, if there is none.
  explicit OpenClDevice(std::string_view choice);

  std::string name() const;

  /// For a library that enqueues its own kernels.
  cl_command_queue queue() const { return queue_(); }

  /// Uses no build options, as the profile `opencl` assumes. Throws with the compiler's log.
  /// Each source is built once.
  cl::Program build(const char* source);

  /// The largest power of two, up to `wanted`, that can be this kernel's work-group size.
  std::size_t group_width(const cl::Kernel& kernel, std::size_t wanted) const;

  cl::EnqueueArgs grid(std::size_t groups, std::size_t width) {
    return {queue_, cl::NDRange(groups * width), cl::NDRange(width)};
  }

  cl::Buffer allocate_floats(std::size_t size) const {
    return {context_, CL_MEM_READ_WRITE, size * sizeof(float)};
  }

  template <Uploadable T>
  cl::Buffer upload(const std::vector<T>& values) const {
    cl::Buffer buffer(context_, CL_MEM_READ_WRITE, values.size() * sizeof(T));
    queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(T), values.data());
    return buffer;
  }

  /// Waits for the kernels enqueued so far.
  std::vector<float> download_floats(const cl::Buffer& buffer) const;

 private:
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  std::map<std::string, cl::Program> programs_;
};

}  // namespace examples

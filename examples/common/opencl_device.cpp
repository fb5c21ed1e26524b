#include "common/opencl_device.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "common/lower_case.hpp"

namespace examples {
namespace {

std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all.insert(all.end(), devices.begin(), devices.end());
  }
  if (all.empty()) {
    throw std::runtime_error("there is no OpenCL device: install a driver, such as PoCL");
  }
  return all;
}

std::string full_name(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_NAME>() + ": " + device.getInfo<CL_DEVICE_NAME>();
}

cl::Device choose_device(std::string_view choice) {
  const std::vector<cl::Device> devices = all_devices();
  // One digit would match too many names, but "4090" is a name.
  const bool is_number = !choice.empty() && choice.size() <= 2 &&
                         choice.find_first_not_of("0123456789") == std::string_view::npos;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (is_number
            ? choice == std::to_string(i)
            : lower_case(full_name(devices[i])).find(lower_case(choice)) != std::string::npos) {
      return devices[i];
    }
  }
  std::string message = "no OpenCL device matches '" + std::string(choice) + "'; choose from:";
  for (const std::string& line : OpenClDevice::list()) message += "\n  " + line;
  throw std::runtime_error(message);
}

}  // namespace

std::vector<std::string> OpenClDevice::list() {
  std::vector<std::string> lines;
  for (const cl::Device& device : all_devices()) {
    lines.push_back(std::to_string(lines.size()) + ": " + full_name(device));
  }
  return lines;
}

OpenClDevice::OpenClDevice(std::string_view choice)
    : device_(choose_device(choice)), context_(device_), queue_(context_, device_) {}

std::string OpenClDevice::name() const { return full_name(device_); }

cl::Program OpenClDevice::build(const char* source) {
  if (const auto built = programs_.find(source); built != programs_.end()) return built->second;
  cl::Program program(context_, source);
  try {
    program.build();
  } catch (const cl::BuildError&) {
    throw std::runtime_error(name() + " cannot build a kernel:\n" +
                             program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  return programs_[source] = program;
}

std::size_t OpenClDevice::group_width(const cl::Kernel& kernel, std::size_t wanted) const {
  return std::bit_floor(
      std::min({wanted, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_),
                device_.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().front()}));
}

std::vector<float> OpenClDevice::download_floats(const cl::Buffer& buffer) const {
  std::vector<float> values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(float));
  queue_.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(float), values.data());
  return values;
}

}  // namespace examples

cmake_minimum_required(VERSION 3.16)
project(outside CXX)

find_package(errbound 999 QUIET)
if(errbound_FOUND)
  message(FATAL_ERROR "errbound claims to be a later version")
endif()

find_package(errbound 0.1 REQUIRED)
add_executable(analysis analysis.cpp)
target_link_libraries(analysis PRIVATE errbound::errbound)
add_custom_target(version ALL COMMAND errbound::program --version)

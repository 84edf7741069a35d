# cmake -B build -Dpylibuv_DIR="$(pylibuv config --cmake-dir)" && cmake --build build && build/host
cmake_minimum_required(VERSION 3.18)
project(host C)

find_package(pylibuv CONFIG REQUIRED)

add_executable(host host.c)
target_link_libraries(host PRIVATE pylibuv::embed)

option(BUNDLED_LIBUV "Use the libuv that comes with pylibuv" ON)
if(BUNDLED_LIBUV)
  target_link_libraries(host PRIVATE pylibuv::libuv)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
  target_link_libraries(host PRIVATE PkgConfig::libuv)
endif()

# cmake -B build -Dpylibuv_DIR="$(pylibuv config --cmake-dir)" \
#     -Dpybind11_DIR="$(pybind11-config --cmakedir)" && cmake --build build
# PYTHONPATH=build python demo.py
cmake_minimum_required(VERSION 3.18)
project(alarms CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(pylibuv CONFIG REQUIRED)

pybind11_add_module(alarms NO_EXTRAS alarms.cpp)
target_link_libraries(alarms PRIVATE pylibuv::headers)

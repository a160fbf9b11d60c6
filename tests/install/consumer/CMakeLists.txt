# A user's project in one LANGUAGE, which finds an installed strew of some KIND.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES ${LANGUAGE})

find_package(strew 0.2 REQUIRED COMPONENTS ${KIND})
include(programs.cmake)

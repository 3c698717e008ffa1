cmake_minimum_required(VERSION 3.16)
project(compact LANGUAGES C)

find_package(lancecompact 0.1 REQUIRED)
add_executable(compact compact.c)
target_link_libraries(compact PRIVATE lancecompact::lancecompact)

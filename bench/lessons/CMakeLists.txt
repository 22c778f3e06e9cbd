# Every directory with a lesson.cpp is a lesson; see kit/lesson.hpp.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */lesson.cpp)
set(declarations "")
set(calls "")
foreach(entry ${entries})
  cmake_path(GET entry PARENT_PATH name)
  string(APPEND declarations "namespace ${name} {\nLesson lesson();\n}\n")
  string(APPEND calls "${name}::lesson(), ")
endforeach()
configure_file(kit/registry.cpp.in registry.cpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(xatm_lessons_lib STATIC ${sources} "${CMAKE_CURRENT_BINARY_DIR}/registry.cpp")
target_link_libraries(xatm_lessons_lib PUBLIC xatm_bench_harness Boost::json)
target_compile_definitions(xatm_lessons_lib PRIVATE
  XATM_SANDBOX_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/sandbox"
  XATM_BITRONIX_DRIVER="${CMAKE_CURRENT_SOURCE_DIR}/comparison/BitronixDriver.java")

file(GLOB program CONFIGURE_DEPENDS *.cpp)
add_executable(xatm_lessons ${program})
target_link_libraries(xatm_lessons PRIVATE xatm_lessons_lib CLI11::CLI11)

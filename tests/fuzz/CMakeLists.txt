set(targets records values xids typed_ids)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)

add_library(xatm_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(xatm_fuzz_targets PUBLIC
  "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(xatm_fuzz_targets PUBLIC fmt::fmt Boost::headers)

if(NOT XATM_FUZZ) # The other presets only tell the linter how to read these files.
  target_sources(xatm_fuzz_targets PRIVATE entry.cpp)
  target_compile_definitions(xatm_fuzz_targets PRIVATE XATM_FUZZ_TARGET=records)
  return()
endif()

set(decoders base/error.cpp base/text.cpp base/time.cpp base/value.cpp log/codec.cpp log/tables.cpp
  log/value_codec.cpp admin/typed_id.cpp protocol/ids.cpp)
list(TRANSFORM decoders PREPEND "${PROJECT_SOURCE_DIR}/src/")
target_sources(xatm_fuzz_targets PRIVATE ${decoders})

foreach(target IN LISTS targets)
  add_executable(xatm_fuzz_${target} entry.cpp)
  target_compile_definitions(xatm_fuzz_${target} PRIVATE XATM_FUZZ_TARGET=${target})
  target_link_libraries(xatm_fuzz_${target} PRIVATE xatm_fuzz_targets)
  target_link_options(xatm_fuzz_${target} PRIVATE -fsanitize=fuzzer)
endforeach()

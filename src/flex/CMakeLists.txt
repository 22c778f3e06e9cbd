file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/records/[^/]+$") # The command reads those, so the core has them.
add_optional_library(flex ${sources})

#include "arguments.hpp"

// Takes the place of the console, in a build that lacks what it needs.
namespace xatm::cli {

ExitStatus serve(const Context& /*context*/, const ServeArguments& /*arguments*/) {
  throw Error{
      Errc::usage, "this xatm was built without its console",
      "install libhiredis-dev, libssl-dev and libjs-chart.js, and build it with XATM_LOCK=ON"};
}

}  // namespace xatm::cli

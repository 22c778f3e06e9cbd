#include "csv_rows.hpp"

namespace xatm::cli {

void read_csv(std::FILE* /*file*/, const CsvFormat& /*format*/,
              const std::function<Reading(CsvRow&)>& /*take*/) {
  throw Error{Errc::usage, "this xatm was built without libcsv",
              "install libcsv-dev, and build it again"};
}

}  // namespace xatm::cli

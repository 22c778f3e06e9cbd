#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "report/output.hpp"

namespace xatm::report {
namespace {

void replace_file(const std::filesystem::path& file, std::string_view contents) {
  const std::filesystem::path draft = fmt::format("{}.new", file.string());
  std::ofstream out{draft, std::ios::binary};
  out << contents;
  out.close();
  if (!out) {
    const std::error_code cause{errno, std::generic_category()};
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw std::filesystem::filesystem_error{"cannot write", file, cause};
  }
  std::filesystem::rename(draft, file);
}

std::string page_showing(const std::string& json) {
  std::string page{blank_page()};
  // Only a "<" can end a script element, and in JSON one stands only inside a string.
  return page.replace(page.find(results_slot), results_slot.size(),
                      boost::replace_all_copy(json, "<", "\\u003c"));
}

}  // namespace

void write_files(const Report& report, const std::filesystem::path& directory) {
  const std::string json = to_json(report);
  std::filesystem::create_directories(directory);
  replace_file(directory / "results.json", json + '\n');
  replace_file(directory / "report.html", page_showing(json));
}

}  // namespace xatm::report

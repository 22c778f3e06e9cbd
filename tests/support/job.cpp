#include "support/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>

namespace xatm::test {
namespace {

// In the order of Told, as the job prints them.
constexpr std::array<std::string_view, 7> told_words{
    "", "committed", "pending", "rolled_back", "in_doubt", "mixed", "error"};

}  // namespace

std::ostream& operator<<(std::ostream& stream, Told told) {
  return stream << "told '" << told_words.at(static_cast<std::size_t>(told)) << "'";
}

Job::Job(const std::filesystem::path& config_file, Arguments wrapper)
    : Child{joined(std::move(wrapper), {XATM_TEST_JOB, config_file})} {}

Job& Job::request(std::string_view verb, int number, const Strings& resources) {
  send(fmt::format("{} {} {}\n", verb, number, fmt::join(resources, " ")));
  return *this;
}

Job& Job::open() { return request("open"); }

Job& Job::close() { return request("close"); }

Job& Job::inject(const LogFault& fault) {
  const auto word = [](auto value) { return std::to_string(static_cast<int>(value)); };
  return request("inject", fault.nth, {word(fault.call), word(fault.moment), word(fault.harm)});
}

Job& Job::transfer(int number, const Strings& resources) {
  return request("transfer", number, resources);
}

Job& Job::transfer_in_background(int number, const Strings& resources) {
  return request("background", number, resources);
}

Job& Job::abandon(int number, const Strings& resources) {
  return request("abandon", number, resources);
}

bool Job::sync() {
  request("sync", ++syncs_);
  const auto answered = [this] { return !word_after(fmt::format("synced {} ", syncs_)).empty(); };
  if (!eventually([&] { return answered() || !running(); })) {
    throw std::runtime_error{fmt::format("the job is stuck; it printed:\n{}", out())};
  }
  return answered();
}

std::string Job::word_after(const std::string& prefix) const {
  const std::string text = fmt::format("\n{}", out());
  const std::size_t line = text.rfind(fmt::format("\n{}", prefix));
  if (line == std::string::npos) {
    return {};
  }
  const std::size_t start = line + 1 + prefix.size();
  return text.substr(start, text.find_first_of(" \n", start) - start);
}

Told Job::told(int number) const {
  const std::string word = word_after(fmt::format("told {} ", number));
  return static_cast<Told>(std::find(told_words.begin(), told_words.end(), word) -
                           told_words.begin());
}

std::string Job::id_of(int number) const { return word_after(fmt::format("begun {} ", number)); }

bool Job::log_fault_reached() const { return word_after("log fault ") == "reached"; }

}  // namespace xatm::test

#include "cycles/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <sstream>
#include <unordered_map>

namespace xatm::test::cycles {
namespace {

using Number = std::size_t;  // of a transaction; they are dense, so it is its vertex too

struct Step {
  std::int64_t key = 0;
  std::string elements;  // the one appended, or all that were read
};

struct Attempt {
  std::string outcome = "unknown";
  std::vector<Step> appends;
  std::vector<Step> reads;
};

struct Edge {
  Number from;
  Number to;
  const char* kind;
  std::int64_t key;
};

std::vector<Attempt> parse(const std::string& history) {
  std::vector<Attempt> attempts;
  std::istringstream lines{history};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line};
    std::string word;
    Number number = 0;
    words >> word >> number;
    attempts.resize(std::max(attempts.size(), number + 1));
    Attempt& attempt = attempts[number];
    if (word != "try") {
      attempt.outcome = word;
    }
    while (words >> word) {
      const std::size_t sign = word.find_first_of("+?");
      (word.at(sign) == '+' ? attempt.appends : attempt.reads)
          .push_back({std::stoll(word), word.substr(sign + 1)});
    }
  }
  return attempts;
}

class Checker {
 public:
  Checker(const std::string& history, Lists lists)
      : attempts_{parse(history)}, lists_{std::move(lists)} {}

  Findings run() && {
    for (Number number = 0; number < attempts_.size(); ++number) {
      settle(number);
    }
    for (const auto& [key, list] : lists_) {
      order_writes(key, list);
    }
    for (Number number = 0; number < attempts_.size(); ++number) {
      if (attempts_[number].outcome == "committed") {
        for (const Step& read : attempts_[number].reads) {
          place_read(number, read);
        }
      }
    }
    find_cycles();
    return std::move(findings_);
  }

 private:
  void violation(const char* what, std::int64_t key, const std::string& elements) {
    findings_.violations.push_back(fmt::format("{}: {} at key {}", what, elements, key));
  }

  void depend(const Edge& edge) {
    if (edge.from != edge.to) {
      edges_.push_back(edge);
      ++findings_.counts[fmt::format("{} edges", edge.kind)];
    }
  }

  void settle(Number number) {
    Attempt& attempt = attempts_[number];
    const auto stands = [&](const Step& append) {
      return (lists_[append.key] + ",").find("," + append.elements + ",") != std::string::npos;
    };
    if (attempt.outcome != "unknown") {
      ++findings_.counts[attempt.outcome];
    } else if (std::ranges::any_of(attempt.appends, stands)) {
      attempt.outcome = "committed";
      ++findings_.counts["unknown, found committed"];
    } else if (!attempt.appends.empty()) {
      ++findings_.counts["unknown, found absent"];
    }
    if (attempt.outcome == "committed") {
      for (const Step& append : attempt.appends) {
        writer_of_[append.elements] = number;
        if (!stands(append)) {
          violation("lost append", append.key, append.elements);
        }
      }
    }
  }

  void order_writes(std::int64_t key, const std::string& list) {
    std::vector<Number>& writers = writers_[key];
    std::istringstream elements{list};
    elements.ignore();
    for (std::string element; std::getline(elements, element, ',');) {
      const auto writer = writer_of_.extract(element);
      if (writer.empty()) {
        violation("aborted or repeated append", key, element);
        return;
      }
      if (!writers.empty()) {
        depend({writers.back(), writer.mapped(), "ww", key});
      }
      writers.push_back(writer.mapped());
    }
  }

  void place_read(Number reader, const Step& read) {
    const std::vector<Number>& writers = writers_[read.key];
    const auto seen = static_cast<std::size_t>(std::ranges::count(read.elements, ','));
    if (seen > writers.size() || !(lists_[read.key] + ",").starts_with(read.elements + ",")) {
      violation("aborted read or incompatible order", read.key, read.elements);
      return;
    }
    const bool overwritten = seen < writers.size();
    if (seen > 0 && overwritten && writers[seen - 1] == writers[seen] && writers[seen] != reader) {
      violation("intermediate read", read.key, read.elements);
    }
    if (seen > 0) {
      depend({writers[seen - 1], reader, "wr", read.key});
    }
    if (overwritten) {
      depend({reader, writers[seen], "rw", read.key});
    }
  }

  void find_cycles() {
    boost::adjacency_list<> graph{attempts_.size()};
    for (const Edge& edge : edges_) {
      boost::add_edge(edge.from, edge.to, graph);
    }
    std::vector<std::size_t> component(attempts_.size());
    boost::strong_components(graph, component.data());
    std::map<std::size_t, std::string> cycles;
    for (const auto& [from, to, kind, key] : edges_) {
      if (component[from] == component[to]) {
        cycles[component[from]] += fmt::format("{} -{}({})-> {}; ", from, kind, key, to);
      }
    }
    for (const auto& [group, edges] : cycles) {
      findings_.cycles.push_back(edges);
    }
  }

  std::vector<Attempt> attempts_;
  Lists lists_;
  std::unordered_map<std::string, Number> writer_of_;  // of committed elements not yet in writers_
  std::unordered_map<std::int64_t, std::vector<Number>> writers_;  // of each key, in order
  std::vector<Edge> edges_;
  Findings findings_;
};

}  // namespace

Findings check(const std::string& history, const Lists& lists) {
  return Checker{history, lists}.run();
}

}  // namespace xatm::test::cycles

// An X/Open resource manager for tests, which keeps everything in the directory that it is opened
// with. A branch's only work is to exist. A file named after an entry point, such as "prepare",
// holds the code that it is to give next, and how often. The branch then fares as the specification
// allows.

#include <xatm/xa.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace {

namespace fs = std::filesystem;

struct Opening {
  fs::path home;
  std::string branch{};  ///< That the thread is in.
  std::vector<std::string> unscanned{};
  bool has_failed = false;
};

/// It outlives the thread's other variables, as xatm closes switches from a destructor.
std::map<int, Opening>& openings() {
  static std::mutex mutex;
  static auto& all = *new std::vector<std::map<int, Opening>*>;
  thread_local std::map<int, Opening>* own = nullptr;
  const std::lock_guard lock{mutex};
  return own != nullptr ? *own : *(own = all.emplace_back(new std::map<int, Opening>));
}

void append(const fs::path& file, const std::string& line) {
  std::ofstream{file, std::ios::app} << line + '\n';
}

int number_in(const fs::path& file) {
  int code = XA_OK;
  std::ifstream{file} >> code;
  return code;
}

bool is_heuristic(int code) { return code >= XA_HEURMIX && code <= XA_HEURHAZ; }
bool is_rollback(int code) { return code >= XA_RBBASE && code <= XA_RBEND; }

int scripted(const fs::path& home, const char* entry) {
  int code = XA_OK;
  int times = 0;
  std::ifstream{home / entry} >> code >> times;
  if (times > 0) {
    std::ofstream{home / entry} << (times > 1 ? code : XA_OK) << ' ' << times - 1;
  }
  append(home / "calls", entry);
  return code;
}

struct Call {
  Opening& opening;
  std::string branch;
  int code;

  [[nodiscard]] fs::path as(const char* state) const { return opening.home / (branch + state); }
  [[nodiscard]] bool is(const char* state) const { return fs::exists(as(state)); }
  [[nodiscard]] int violation(const char* what) const {
    append(opening.home / "violations", what);
    return XAER_PROTO;
  }
  /// A heuristic code stays in the file.
  void settle(const char* from, bool committed) const {
    if (committed) {
      append(opening.home / "committed", branch.substr(0, branch.find('@')));
    }
    if (is_heuristic(code)) {
      append(as(".listed"), std::to_string(code));
    }
    if (!is_heuristic(code) || std::strcmp(from, ".listed") != 0) {
      fs::remove(as(from));
    }
  }
};

template <class Body>
int enter(const char* entry, const XID* xid, int rmid, const Body& body) {
  const auto found = openings().find(rmid);
  if (found == openings().end()) {
    return XAER_PROTO;
  }
  Opening& opening = found->second;
  Call call{opening, "", XA_OK};
  if (xid != nullptr) {
    call.branch.assign(std::begin(xid->data),
                       static_cast<std::size_t>(xid->gtrid_length + xid->bqual_length));
  }
  if (opening.has_failed) {
    return call.violation("it was not opened again after XAER_RMFAIL");
  }
  if (!opening.branch.empty() && std::strcmp(entry, "end") != 0) {
    return call.violation("the thread is in a branch");
  }
  call.code = scripted(opening.home, entry);
  opening.has_failed = call.code == XAER_RMFAIL;
  return body(call);
}

int open_rm(char* info, int rmid, long /*flags*/) {
  const int code = scripted(info, "open");
  if (code == XA_OK) {
    openings()[rmid] = {info};
  }
  return code;
}

int close_rm(char* /*info*/, int rmid, long /*flags*/) {
  auto opening = openings().extract(rmid);
  if (opening && !opening.mapped().branch.empty()) {
    append(opening.mapped().home / "violations", "it was closed inside a branch");
  }
  return opening ? scripted(opening.mapped().home, "close") : XA_OK;
}

int start(XID* xid, int rmid, long /*flags*/) {
  return enter("start", xid, rmid, [](const Call& call) {
    if (call.code == XA_OK || is_rollback(call.code)) {
      append(call.as(".unprepared"), "");
    }
    call.opening.branch = call.code == XA_OK ? call.branch : "";
    return call.code;
  });
}

int end(XID* xid, int rmid, long /*flags*/) {
  return enter("end", xid, rmid, [](const Call& call) {
    return std::exchange(call.opening.branch, "") == call.branch
               ? call.code
               : call.violation("the thread is not in the branch that it ends");
  });
}

int prepare(XID* xid, int rmid, long /*flags*/) {
  return enter("prepare", xid, rmid, [](const Call& call) {
    if (call.code == XA_OK || call.code == XAER_RMERR || call.code == XAER_RMFAIL) {
      fs::rename(call.as(".unprepared"), call.as(".listed"));
    } else if (call.code == XA_RDONLY || call.code == XAER_NOTA || is_rollback(call.code)) {
      fs::remove(call.as(".unprepared"));
    }
    return call.code;
  });
}

int commit(XID* xid, int rmid, long flags) {
  return enter("commit", xid, rmid, [flags](const Call& call) {
    const char* from = (flags & TMONEPHASE) != 0 ? ".unprepared" : ".listed";
    if (const int earlier = number_in(call.as(".listed")); earlier != XA_OK) {
      return earlier;
    }
    if (!call.is(from)) {
      return call.is(".unprepared") ? call.violation("it is not prepared") : XAER_NOTA;
    }
    if (call.code == XA_OK || call.code == XAER_RMERR || call.code == XAER_NOTA ||
        is_heuristic(call.code) || is_rollback(call.code)) {
      call.settle(from, call.code == XA_OK || call.code == XA_HEURCOM);
    }
    return call.code;
  });
}

int roll_back(XID* xid, int rmid, long /*flags*/) {
  return enter("rollback", xid, rmid, [](const Call& call) {
    const char* from = call.is(".listed") ? ".listed" : ".unprepared";
    if (const int earlier = number_in(call.as(".listed")); earlier != XA_OK) {
      return earlier;
    }
    if (!call.is(from)) {
      return XAER_NOTA;
    }
    if (call.code >= XA_OK || call.code == XAER_NOTA) {
      call.settle(from, call.code == XA_HEURCOM);
    }
    return call.code;
  });
}

int forget(XID* xid, int rmid, long /*flags*/) {
  return enter("forget", xid, rmid, [](const Call& call) {
    if (call.is(".listed") && number_in(call.as(".listed")) == XA_OK) {
      return call.violation("a prepared branch was to be forgotten");
    }
    if (call.code == XA_OK || call.code == XAER_NOTA) {
      fs::remove(call.as(".listed"));
    }
    return call.code;
  });
}

int recover(XID* xids, long count, int rmid, long flags) {
  return enter("recover", nullptr, rmid, [=](const Call& call) {
    auto& left = call.opening.unscanned;
    if ((flags & TMSTARTRSCAN) != 0) {
      left.clear();
      std::error_code gone;
      for (const auto& entry : fs::directory_iterator{call.opening.home, gone}) {
        if (entry.path().extension() == ".listed") {
          left.push_back(entry.path().stem());
        }
      }
    }
    int given = 0;
    for (; call.code == XA_OK && given < count && !left.empty(); left.pop_back()) {
      const std::string& name = left.back();
      const auto at = static_cast<long>(name.find('@'));
      XID& xid = xids[given++];
      xid = {name.starts_with("xatm") ? 0x7861746d : 1, at, std::ssize(name) - at, {}};
      std::ranges::copy(name, std::begin(xid.data));
    }
    return call.code == XA_OK ? given : call.code;
  });
}

}  // namespace

extern "C" const xa_switch_t test_switch{"test",  TMNOMIGRATE, 0,         open_rm, close_rm,
                                         start,   end,         roll_back, prepare, commit,
                                         recover, forget,      nullptr};
extern "C" const xa_switch_t dynamic_switch{"dynamic", TMREGISTER, 0,         open_rm, close_rm,
                                            start,     end,        roll_back, prepare, commit,
                                            recover,   forget,     nullptr};

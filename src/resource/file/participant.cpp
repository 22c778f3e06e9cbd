#include "resource/file/participant.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/url/parse.hpp>
#include <cerrno>
#include <sstream>

#include "base/text.hpp"
#include "resource/file/session.hpp"
#include "resource/sql/driver.hpp"

namespace xatm::detail::files {
namespace {

Path directory_of(const ConnectionSettings& settings) {
  const auto url = boost::urls::parse_absolute_uri(settings.config.url);
  if (!url || !url->encoded_authority().empty() || url->has_query() || !url->is_path_absolute() ||
      url->path().find('\0') != std::string::npos) {
    throw bad_url(settings.resource, "is not that of a directory on this machine",
                  "write file:// and then its whole path, with %20 for a space: "
                  "file:///var/spool/payments");
  }
  return url->path();
}

/// One line: the format, the log, the directory's id, the epoch and the count of writes.
class AnchorFile final : public AnchorStore {
 public:
  AnchorFile(const Spool& spool, const std::string& job)
      : spool_{spool}, path_{spool.staging() / (job + ".anchor")} {}

  std::optional<Anchor> read() override {
    const auto text = spool_.read_whole(path_);
    if (!text) {
      return std::nullopt;
    }
    std::istringstream line{*text};
    line.imbue(std::locale::classic());
    unsigned stored_format = 0;
    std::string log;
    std::string database;
    std::uint32_t epoch = 0;
    std::uint64_t writes = 0;
    line >> stored_format >> log >> database >> epoch >> writes;
    if (stored_format > format) {
      throw Error{Errc::newer_format,
                  fmt::format("the anchor on resource '{}' has format {}, and this release reads "
                              "up to {}",
                              spool_.resource(), stored_format, format),
                  "use the later release of xatm that wrote it"};
    }
    if (!line || !parse_base36(log) || !parse_base36(database)) {
      throw Error{Errc::wrong_database, printable(path_.native()) + " was edited",
                  "put it back as it was"};
    }
    return Anchor{LogId{parse_base36(log).value()},
                  DatabaseId{parse_base36(database).value()},
                  {Epoch{epoch}, WriteCount{writes}}};
  }

  void create() override {
    if (::mkdir(spool_.staging().c_str(), 0777) != 0 && errno != EEXIST) {
      throw spool_.failure("make", spool_.staging());
    }
    spool_.flush(spool_.directory());
  }

  void rehearse() override { spool_.require_writable(); }

  Anchor plant(const Anchor& anchor) override {
    create();
    const auto lock = spool_.lock_staging();
    const bool planted = spool_.rename_new(draft(anchor), path_);
    flush();
    return planted ? anchor : read().value();
  }

  void raise(const Anchor& anchor) override {
    change([&](const Anchor& old) {
      return old.log == anchor.log && old.database == anchor.database
                 ? Anchor{old.log,
                          old.database,
                          {std::max(old.mark.epoch, anchor.mark.epoch),
                           std::max(old.mark.writes, anchor.mark.writes)}}
                 : old;
    });
  }

  void flush() override { spool_.flush(spool_.staging()); }

  void rebind(LogId earlier, const Anchor& anchor) override {
    change([&](const Anchor& old) {
      return old.log == earlier ? Anchor{anchor.log, old.database, anchor.mark} : old;
    });
  }

 private:
  static constexpr unsigned format = 1;

  [[nodiscard]] Path draft(const Anchor& anchor) const {
    Path path = Path{path_} += ".draft";
    spool_.write_whole(path, fmt::format("{} {} {} {} {}\n", format, base36(raw(anchor.log)),
                                         base36(raw(anchor.database)), raw(anchor.mark.epoch),
                                         raw(anchor.mark.writes)));
    return path;
  }

  void change(const std::function<Anchor(const Anchor&)>& changed) {
    const auto lock = spool_.lock_staging();
    if (const auto old = read()) {
      spool_.rename(draft(changed(*old)), path_);
      flush();
    }
  }

  const Spool& spool_;
  Path path_;
};

}  // namespace

FileParticipant::FileParticipant(const ConnectionSettings& settings)
    : PlainParticipant{settings},
      spool_{directory_of(settings), settings.resource, settings.lock_timeout} {}

std::unique_ptr<AnchorStore> FileParticipant::anchor(Connection& /*connection*/,
                                                     const std::string& job) const {
  return std::make_unique<AnchorFile>(spool_, job);
}

std::unique_ptr<ResourceSession> FileParticipant::open_session() const {
  static_cast<void>(spool_.has_staging());
  return std::make_unique<FileSession>(spool_);
}

}  // namespace xatm::detail::files

#include "../output.hpp"
#include "act.hpp"
#include "files.hpp"
#include "gate.hpp"
#include "scanner.hpp"

namespace xatm::cli {
namespace {

Handling at_once(const Response& response) {
  return {Lane::network, [response] { return response; }};
}

/// Nothing may be thrown on a lane, where it would end the server.
Handling on(Lane lane, const std::function<Response()>& respond) {
  return {lane, [respond] {
            try {
              return respond();
            } catch (const std::exception& error) {
              return failure(500, {Errc::limit, error.what(), "see `xatm status`"});
            }
          }};
}

std::map<std::string, Response, std::less<>> page_responses() {
  const std::map<std::string_view, std::string> types{{"html", "text/html; charset=utf-8"},
                                                      {"css", "text/css"},
                                                      {"js", "text/javascript"},
                                                      {"svg", "image/svg+xml"}};
  std::map<std::string, Response, std::less<>> responses;
  for (const auto& [path, text] : page_files()) {
    responses.emplace(path == "/index.html" ? "/" : path,
                      Response{200, types.at(path.substr(path.rfind('.') + 1)),
                               std::make_shared<const std::string>(text)});
  }
  return responses;
}

class Console {
 public:
  Console(const Context& context, const ServeArguments& arguments)
      : context_{context},
        arguments_{arguments},
        locks_{arguments.lock_server.empty()
                   ? nullptr
                   : detail::locks::open_backend({.url = arguments.lock_server})} {}

  void run() {
    say(gate_.link());
    server_.run([this](const Request& request) { return route(request); });
  }

 private:
  Handling route(const Request& request) {
    static const std::map<std::string_view, Scanner::Form> forms{
        {"/api/view", Scanner::Form::view},
        {"/api/status", Scanner::Form::status},
        {"/metrics", Scanner::Form::metrics}};
    if (const auto refusal = gate_.refuse_foreign(request)) {
      return at_once(*refusal);
    }
    if (const auto file = page_.find(request.path);
        file != page_.end() && request.method == "GET") {
      return at_once(file->second);  // it holds nothing of the job
    }
    if (const auto refusal = gate_.refuse_stranger(request)) {
      return at_once(*refusal);
    }
    if (const auto form = forms.find(request.path);
        form != forms.end() && request.method == "GET") {
      return on(Lane::scans, [this, wanted = form->second] { return scanner_.respond(wanted); });
    }
    if (request.path == "/api/actions" && request.method == "POST") {
      return route_action(request);
    }
    return at_once(failure(404, {Errc::usage, "there is nothing here for that method",
                                 "GET /, /api/status or /metrics"}));
  }

  Handling route_action(const Request& request) {
    if (arguments_.actions == ServeArguments::Actions::refused) {
      return at_once(failure(403, {Errc::access_denied, "this console is read-only",
                                   "use the command, or start it with --allow-actions"}));
    }
    if (!request.content_type.starts_with("application/json")) {
      return at_once(failure(
          415, {Errc::usage, "the body is not JSON", "send Content-Type: application/json"}));
    }
    return on(Lane::actions, [this, request] {
      Response response = act(context_, locks_.get(), request);
      scanner_.expire();
      return response;
    });
  }

  const Context& context_;
  const ServeArguments& arguments_;
  const std::map<std::string, Response, std::less<>> page_ = page_responses();
  std::unique_ptr<detail::locks::Backend> locks_;
  Scanner scanner_{context_, locks_.get(), arguments_.actions};
  HttpServer server_{arguments_};
  Gate gate_{server_, arguments_};
};

}  // namespace

ExitStatus serve(const Context& context, const ServeArguments& arguments) {
  Console{context, arguments}.run();
  return ExitStatus::done;
}

}  // namespace xatm::cli

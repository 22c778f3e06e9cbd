# shellcheck shell=bash
# What a reader does in the console's page, and sees there.
# shellcheck source=../../bench/report/browser.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../bench/report/browser.sh"

# As a JSON string. It may have no control characters.
quoted() {
  local text=${1//\\/\\\\}
  echo "\"${text//\"/\\\"}\""
}

element() { echo "document.querySelector($(quoted "$1"))"; }

fail() {
  evaluate document.body.innerText
  die "$1. The page says:"$'\n'"$(jq -r . <<<"$reply")"
}

# holds EXPRESSION
holds() {
  evaluate "Boolean($1)"
  [[ $reply == true ]] || fail "it is not so that $1"
}

# comes_true EXPRESSION
comes_true() {
  evaluate "(async () => {
    for (const deadline = Date.now() + 45000; Date.now() < deadline; ) {
      if ($1) return true;
      await new Promise((wake) => setTimeout(wake, 25));
    }
  })()"
  [[ $reply == true ]] || fail "it never came true that $1"
}

# sees SELECTOR TEXT, and no_longer_sees likewise.
sees() { comes_true "$(element "$1")?.innerText.includes($(quoted "$2"))"; }
no_longer_sees() { comes_true "!$(element "$1").innerText.includes($(quoted "$2"))"; }

set_width() {
  call Emulation.setDeviceMetricsOverride \
    "{\"width\": $1, \"height\": 700, \"deviceScaleFactor\": 1, \"mobile\": false}"
}

# open_afresh URL
open_afresh() {
  call Page.navigate '{"url": "about:blank"}'
  call Page.navigate "{\"url\": $(quoted "$1")}"
  comes_true 'location.protocol === "http:" && document.readyState === "complete"'
}

# go HASH
go() {
  evaluate "new Promise((drawn) => {
    if (location.hash === $(quoted "#$1")) return drawn();
    addEventListener('hashchange', () => drawn(), { once: true });
    location.hash = $(quoted "$1");
  })"
}

# click SELECTOR: with the mouse.
click() {
  local point type
  comes_true "$(element "$1")"
  evaluate "{ const target = $(element "$1");
    target.scrollIntoView({ block: 'center' });
    const { x, y, width, height } = target.getBoundingClientRect();
    ({ x: x + width / 2, y: y + height / 2, button: 'left', clickCount: 1 }) }"
  point=$reply
  for type in mousePressed mouseReleased; do
    call Input.dispatchMouseEvent "$(jq --arg type $type '. + {$type}' <<<"$point")"
  done
}

type_text() { call Input.insertText "{\"text\": $(quoted "$1")}"; }

press_enter() {
  call Input.dispatchKeyEvent \
    '{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}'
}

focus() {
  comes_true "$(element "$1")"
  evaluate "$(element "$1").focus()"
}

# activate SELECTOR: with the keyboard.
activate() {
  focus "$1"
  press_enter
}

give_reason() {
  comes_true 'document.activeElement.id === "reason"'
  type_text "$1"
}

finish_dialog() {
  press_enter
  sees '#question' Done
  press_enter
  comes_true "!$(element dialog).open"
}

# carry_out ACTION REASON: by keyboard alone, for the first item that offers it.
carry_out() {
  activate "[data-action=$1]"
  give_reason "$2"
  finish_dialog
}

# Returns once two more answers have come, and so one has been drawn.
await_refresh() {
  evaluate 'performance.clearResourceTimings()'
  comes_true 'performance.getEntriesByName(location.origin + "/api/view").length >= 2'
}

# Failed requests are expected while the server is away, or refuses.
# shellcheck disable=SC2154  # start_browser sets $heard.
script_errors() {
  tr '\0' '\n' <"$heard" | jq -rR 'fromjson? | .method as $method | .params |
    if $method == "Runtime.exceptionThrown" then .exceptionDetails | .exception.description // .text
    elif $method == "Runtime.consoleAPICalled" then "console: \(.args[0].value)"
    elif $method == "Log.entryAdded" and .entry.level == "error" then
      .entry | select(.source != "network" or (.url | contains("/api/") | not)) | .text
    else empty end'
}

# shellcheck shell=bash
# Drives headless Chromium over its DevTools pipe. XATM_CHROMIUM names another program.
# shellcheck source=../../scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

# Starts the browser, and takes over the EXIT trap to end it. All that it says goes to $heard.
start_browser() {
  local program=${XATM_CHROMIUM:-chromium} flags=(
    --headless --remote-debugging-pipe --disable-gpu --disable-dev-shm-usage --hide-scrollbars
    --no-first-run --disable-quic --disable-background-networking --disable-component-update
    --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
  )
  command -v "$program" >/dev/null || die "there is no $program: install it, or set XATM_CHROMIUM"
  ((EUID != 0)) || flags+=(--no-sandbox) # It does not start as root otherwise.
  profile=$(mktemp -d)
  heard=$profile/heard calls=0 session=
  : >"$heard"
  exec {to_browser}> >(exec "$program" "${flags[@]}" --user-data-dir="$profile" about:blank \
    3<&0 4>>"$heard" >"$profile/log" 2>&1)
  browser=$!
  trap stop_browser EXIT
  exit_on_signals

  call Target.createTarget '{"url": "about:blank"}'
  call Target.attachToTarget "$(jq '{targetId, flatten: true}' <<<"$reply")"
  session=$(jq -r .sessionId <<<"$reply")
  for domain in Page Runtime Log Network; do
    call $domain.enable
  done
}

stop_browser() {
  exec {to_browser}>&- # It exits at the end of its input.
  wait "$browser" || true
  rm -rf "$profile" 2>/dev/null || { sleep 1 && rm -rf "$profile"; } # Its children may linger.
}

# await PATTERN: sets $reply to the first message that matches, once the whole of it has come.
await() {
  local deadline=$((SECONDS + 120))
  until reply=$(grep -zm 1 "$1" "$heard" | tr -d '\0' | jq -c . 2>/dev/null) && [[ -n $reply ]]; do
    if ((SECONDS > deadline)) || ! kill -0 "$browser" 2>/dev/null; then
      die "the browser does not answer: $(tail -n 5 "$profile/log")"
    fi
    sleep 0.05
  done
}

# call METHOD [PARAMETERS]: sets $reply to the result.
call() {
  printf '{"id": %d, "method": "%s", "params": %s%s}\0' \
    $((++calls)) "$1" "${2:-"{}"}" "${session:+, \"sessionId\": \"$session\"}" >&"$to_browser"
  await "^{\"id\":$calls,"
  reply=$(jq -ce 'select(.result.exceptionDetails | not).result // halt_error' <<<"$reply") ||
    die "$1 failed"
}

# evaluate EXPRESSION: sets $reply to its value, as JSON.
evaluate() {
  call Runtime.evaluate "$(jq -n --arg expression "$1" \
    '{$expression, returnByValue: true, awaitPromise: true}')"
  reply=$(jq -c .result.value <<<"$reply")
}

# show FILE WIDTH: returns once the charts have had their turn to be drawn.
show() {
  [[ -f $1 ]] || die "there is no file $1"
  call Emulation.setDeviceMetricsOverride \
    "{\"width\": $2, \"height\": 900, \"deviceScaleFactor\": 1, \"mobile\": false}"
  call Page.navigate "$(jq -n --arg path "$(readlink -f "$1")" \
    '{url: ("file://" + ($path | split("/") | map(@uri) | join("/")))}')"
  evaluate '(async () => {
    while (document.readyState !== "complete") await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < 3; ++frame) await new Promise(requestAnimationFrame);
  })()'
}

# photograph CLIP FILE: CLIP is JSON with x, y, width, height and scale.
photograph() {
  call Page.captureScreenshot "{\"captureBeyondViewport\": true, \"clip\": $1}"
  jq -r .data <<<"$reply" | base64 -d >"$2"
}

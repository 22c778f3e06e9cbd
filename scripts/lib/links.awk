# Checks the links in the Markdown files named, from the checkout's root. A page under docs/ may
# link only within docs/, which is installed by itself.

function refuse(why) { print FILENAME ":" FNR ": " link " " why; failed = 1 }

# Whether PAGE has a heading that gives ANCHOR, by GitHub's rules.
function has_anchor(page, anchor,    line, found) {
  while ((getline line <page) > 0) {
    if (!sub(/^#+ /, "", line)) continue
    line = tolower(line)
    gsub(/[^a-z0-9_ -]/, "", line)
    gsub(/ /, "-", line)
    if (line == anchor) found = 1
  }
  close(page)
  return found
}

function check(    parts, path) {
  split(link, parts, "#")
  path = FILENAME
  if (parts[1] != "") {
    sub(/[^\/]*$/, "", path)
    path = path parts[1]
    while (sub(/[^\/.]+\/\.\.\//, "", path)) {}
  }
  if (system("test -e '" path "'") != 0) refuse("leads to no file")
  else if (FILENAME ~ /^docs\// && path !~ /^docs\//) refuse("would be dead once installed")
  else if (parts[2] != "" && !has_anchor(path, parts[2])) refuse("leads to no heading")
}

/^ *```/ { in_code = !in_code }
in_code { next }
{
  text = $0
  sub(/^\[[^]]+\]: /, "](", text) # A reference's definition.
  while (match(text, /\]\([^)]+/)) {
    link = substr(text, RSTART + 2, RLENGTH - 2)
    text = substr(text, RSTART + RLENGTH)
    if (link !~ /^[a-z]+:/) check()
  }
}
END { exit failed }

#pragma once

#include <string_view>

// Unless it says otherwise, a script's KEYS are the lock, its waiters, the last token and the
// server's record, and its first argument is an owner. docs/internals/formats.md describes the
// keys.
namespace xatm::detail::locks::on_redis::lock_lua {

/// Comes before each of the others. Times are the server's, in microseconds.
inline constexpr std::string_view prelude = R"(
local call, me = redis.call, ARGV[1]
local function digits(number) return string.format('%.0f', number) end
local function clock() local time = call('TIME') return time[1] * 1e6 + time[2] end
local function queue(now)
  local fields, first, earliest, count = call('HGETALL', KEYS[2]), nil, math.huge, 0
  for at = 1, #fields, 2 do
    local made, ends = string.match(fields[at + 1], '(%d+) (%d+)')
    made = tonumber(made)
    if tonumber(ends) <= now then call('HDEL', KEYS[2], fields[at]) else
      count = count + 1
      if made < earliest or (made == earliest and fields[at] < first) then
        first, earliest = fields[at], made
      end
    end
  end
  return first, count
end
)";

/// Comes before `acquire`. For how many more ms a holder that the server has forgotten may trust
/// its lock, given that none trusts a renewal for more than `term` microseconds.
///
/// A restart or a promotion changes the replication id, whatever data it keeps, and a flush takes
/// the record along. Nothing tells when a server was flushed or promoted, so the wait then starts
/// now. On any other it started with the server, whose uptime may read up to a second high.
inline constexpr std::string_view closed_for = R"(
local function only_started(replication)
  local used = call('INFO', 'commandstats')
  for name in string.gmatch('flush swapdb replicaof slaveof config: config|resetstat', '%S+') do
    if string.find(used, 'cmdstat_' .. name, 1, true) then return false end
  end
  return string.find(used, 'cmdstat_') and string.find(replication, 'second_repl_offset:%-1')
end
local function closed_for(now, term)
  local replication = call('INFO', 'replication')
  local history = string.match(replication, 'master_replid:(%x+)')
  local record = call('HMGET', KEYS[4], 'history', 'since')
  local since = tonumber(record[2])
  if record[1] ~= history or not since or since > now then
    since = now
    if only_started(replication) then
      local uptime = string.match(call('INFO', 'server'), 'uptime_in_seconds:(%d+)') or 0
      since = math.min(now, (math.floor(now / 1e6) - uptime + 1) * 1e6)
    end
    call('HSET', KEYS[4], 'history', history, 'since', digits(since))
  end
  return math.max(0, math.ceil((since + term - now) / 1e3))
end
)";

/// Then: the TTL, the record, when the claim was made or '' not to queue, for how many ms its
/// place is kept, the attempt's number, and the longest term in ms. Returns the token; or else 0,
/// the ms that the holder has left, and with no holder the ms for which the server stays closed.
/// A token is never below the clock, so that tokens still rise after a loss of data.
inline constexpr std::string_view acquire = R"(
local owner, now = call('HGET', KEYS[1], 'owner'), clock()
local closed = closed_for(now, ARGV[7] * 1e3)
if closed > 0 or (owner ~= me and (owner or call('EXISTS', KEYS[2]) == 1)) then
  if ARGV[4] ~= '' then
    call('HSET', KEYS[2], me, ARGV[4] .. ' ' .. digits(now + ARGV[5] * 1e3))
    if call('PTTL', KEYS[2]) < tonumber(ARGV[5]) then call('PEXPIRE', KEYS[2], ARGV[5]) end
  end
  if closed > 0 or owner or (queue(now) or me) ~= me then
    return {0, call('PTTL', KEYS[1]), owner and 0 or closed}
  end
  call('HDEL', KEYS[2], me)
end
local token = math.max((call('GET', KEYS[3]) or 0) + 1, now)
local text = digits(token)
call('SET', KEYS[3], text)
call('HSET', KEYS[1], 'owner', me, 'token', text, 'record', ARGV[3], 'attempt', ARGV[6])
call('PEXPIRE', KEYS[1], ARGV[2])
return {token})";

/// Then: the token that a Redlock's majority settled on.
inline constexpr std::string_view confirm = R"(
if call('HGET', KEYS[1], 'owner') ~= me then return 0 end
call('HSET', KEYS[1], 'token', ARGV[2])
if tonumber(call('GET', KEYS[3]) or 0) < tonumber(ARGV[2]) then call('SET', KEYS[3], ARGV[2]) end
return 1)";

/// Then: what a waiter's bell is named, before its owner; and the only attempt to undo, or ''.
/// Were it any attempt, one that came late could undo the grant that followed it.
inline constexpr std::string_view withdraw = R"(
if ARGV[3] ~= '' and call('HGET', KEYS[1], 'attempt') ~= ARGV[3] then return end
local owner = call('HGET', KEYS[1], 'owner')
if owner == me then call('DEL', KEYS[1]) else call('HDEL', KEYS[2], me) end
if (not owner or owner == me) and call('EXISTS', KEYS[2]) == 1 then
  local first = queue(clock())
  if first then
    call('RPUSH', ARGV[2] .. first, 1)
    call('PEXPIRE', ARGV[2] .. first, 1000)
  end
end)";

/// KEYS are locks, and the arguments their owners and then the TTL. Returns 1 or 0 for each.
inline constexpr std::string_view renew = R"(
local renewed = {}
for at, key in ipairs(KEYS) do
  local lock = call('HMGET', key, 'owner', 'broken')
  renewed[at] = 0
  if lock[1] == ARGV[at] and not lock[2] then
    renewed[at] = call('PEXPIRE', key, ARGV[#ARGV])
    call('HINCRBY', key, 'renewals', 1)
  end
end
return renewed)";

inline constexpr std::string_view describe = R"(
local lock = call('HMGET', KEYS[1], 'owner', 'token', 'record', 'renewals', 'broken')
lock[6] = select(2, queue(clock()))
return lock)";

inline constexpr std::string_view mark_broken = R"(
if call('HGET', KEYS[1], 'owner') == me then call('HSET', KEYS[1], 'broken', 1) end)";

}  // namespace xatm::detail::locks::on_redis::lock_lua

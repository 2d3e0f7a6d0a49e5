-- Publishes edits, or a whole policy whose chunks are in place, if the caller holds the lease.
-- It answers with the version of the whole policy and the revision of the last edit, or with nothing if it does not.
--
-- ARGV  the lease's holder, its run, the keys' lifetime, the oldest edit to keep,
--       the version of a new whole policy or "", and its number of chunks,
--       the edit that the caller takes to be the last; then for each later edit, its revision and its data
local head, lease, edits, whole = unpack(KEYS)
local claim, run, lifetime, oldest, version, chunks, after = unpack(ARGV)

if redis.call('GET', lease) ~= claim then return {} end
-- This first write needs no memory, so a Redis that is full runs the rest.
redis.call('PEXPIRE', head, lifetime)

if version ~= '' and redis.call('LLEN', whole) == tonumber(chunks) then
  redis.call('HSET', head, 'version', version)
  redis.call('HDEL', head, 'policy') -- which held the policy in format 1
end

local found = redis.call('HMGET', head, 'version', 'edits_run', 'last_edit')
local last = found[3]
if found[2] ~= run then
  redis.call('DEL', edits)
  last = '0'
end
if last == after then
  for i = 8, #ARGV, 2 do
    last = ARGV[i]
    redis.call('XADD', edits, 'MINID', oldest, last .. '-0', 'run', run, 'edit', ARGV[i + 1])
  end
end
redis.call('HSET', head, 'edits_run', run, 'last_edit', last)
redis.call('PEXPIRE', edits, lifetime)
-- Chunks that are lost leave no whole policy, whatever the head says.
return { redis.call('PEXPIRE', whole, lifetime) == 1 and found[1] or '', last }

-- Takes or renews the primary's lease. It answers with one of:
--   led
--   held, the lease, its milliseconds left, its holder's admin URL
--   foreign, the installation that Redis serves
local head, lease = KEYS[1], KEYS[2]
local installation, claim, mayReplace, leaseLife, headLife, url = unpack(ARGV)

-- This first write needs no memory, so a Redis that is full runs the rest.
redis.call('PEXPIRE', head, headLife)

local found = redis.call('HMGET', head, 'installation', 'url')
local holder = redis.call('GET', lease)
if holder and string.sub(holder, 1, #mayReplace) ~= mayReplace then
  return { 'held', holder, tostring(redis.call('PTTL', lease)), found[2] or '' }
end
if found[1] and found[1] ~= installation then
  return { 'foreign', found[1] }
end

redis.call('SET', lease, claim, 'PX', leaseLife)
redis.call('HSET', head, 'installation', installation, 'url', url)
redis.call('PEXPIRE', head, headLife)
return { 'led' }

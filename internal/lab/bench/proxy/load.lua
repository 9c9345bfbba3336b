-- Asks for the hosts that the arguments name, in turn.
local requests, turn = {}, 0

function init(hosts)
  for i, host in ipairs(hosts) do
    requests[i] = wrk.format("GET", wrk.path, {Host = host})
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary)
  local e = summary.errors
  print("summary", summary.requests, e.connect + e.read + e.write + e.status + e.timeout, summary.duration)
end

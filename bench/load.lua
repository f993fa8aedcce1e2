-- For wrk: posts $BODY, and counts the replies that are anything but a 200 with exactly $REPLY.
local reply, threads = os.getenv("REPLY"), {}
wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", os.getenv("BODY"), "application/json"
wrong = 0

function setup(thread) table.insert(threads, thread) end

function response(status, _, body)
  wrong = wrong + ((status == 200 and body == reply) and 0 or 1)
end

function done(summary, latency)
  local faults = threads[1]:get("wrong")
  for _, count in pairs(summary.errors) do faults = faults + count end
  print(summary.requests, faults, summary.duration, latency:percentile(50), latency:percentile(99))
end

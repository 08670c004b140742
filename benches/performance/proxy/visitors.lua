-- For wrk: asks every hostname, in a shuffled order, with the headers that cloudflared would send.
-- Its argument is the number of hostnames. The totals go to stderr, as JSON.

local prepared, sent = {}, 0

function init(arguments)
  for site = 0, tonumber(arguments[1]) - 1 do
    table.insert(prepared, math.random(site + 1), wrk.format(nil, nil, {
      ["Accept"] = "application/json",
      ["Accept-Encoding"] = "gzip",
      ["Authorization"] = "Basic YW5uOnJpZ2h0",
      ["Cf-Connecting-Ip"] = "203.0.113.9",
      ["Cf-Ray"] = "8f1c2d3e4a5b6c7d-AMS",
      ["Connection"] = "keep-alive",
      ["Host"] = ("site%d.example.com"):format(site),
      ["User-Agent"] = "tunnelgate-benchmark",
      ["X-Forwarded-For"] = "203.0.113.9",
      ["X-Forwarded-Proto"] = "https",
      ["X-Tier"] = "gold",
    }))
  end
end

function request()
  sent = sent + 1
  return prepared[sent % #prepared + 1]
end

function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do
    failures = failures + count
  end
  local totals = '{"requests": %d, "bytes": %d, "failures": %d, "p99_seconds": %f}'
  io.stderr:write(totals:format(summary.requests, summary.bytes, failures, latency:percentile(99) / 1e6))
end

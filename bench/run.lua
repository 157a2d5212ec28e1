-- Runs benchmarks beside their peers, and prints a table for each backend.
-- Usage, from the project's root: run.lua suite.... COMPUTESHADER_DEVICE=cl or gl keeps to one backend.
local cs = require "computeshader"

---@param command string
---@return table<string, string>? figures by job, and the jobs in order; nil if the command gave none
---@return string? complaint
local function collect(command)
  local figures, last_line = {}, nil
  local pipe = assert(io.popen(command .. ' 2>&1 || echo "! failed"'))
  local complaint
  for line in pipe:lines() do
    local job, figure = line:match("^(.-): (%-?[%d.]+[e+%d-]* .*)$")
    if job then
      figures[#figures + 1], figures[job] = job, figure
    elseif line == "! failed" then
      complaint = last_line or "it failed"
    elseif not line:find("^%s") and line ~= "stack traceback:" then
      last_line = line
    end
  end
  pipe:close()
  return #figures > 0 and figures or nil, complaint
end

---@param title string
---@param columns bench.Column[]
---@return boolean ok
local function compare(title, columns)
  local rows, by_job, notes, ok = { { "Job" }, { "---" } }, {}, {}, true
  for _, column in ipairs(columns) do
    local figures, complaint = collect(column[2])
    notes[#notes + 1] = complaint
      and ("%s %s: %s"):format(column[1], figures and "stopped" or "is skipped", complaint)
    ok = ok and not (complaint and column.ours)
    local at = #rows[1] + 1
    for _, job in ipairs(figures or {}) do
      rows[1][at], rows[2][at] = column[1], "---"
      if not by_job[job] then
        by_job[job] = { job }
        rows[#rows + 1] = by_job[job]
      end
      by_job[job][at] = figures[job]
    end
  end
  print(("\n### %s\n"):format(title))
  for _, row in ipairs(rows) do
    for at = 1, #rows[1] do
      row[at] = row[at] or ""
    end
    print("| " .. table.concat(row, " | ") .. " |")
  end
  print(#notes > 0 and "\n" .. table.concat(notes, "\n") or "")
  io.stdout:flush()
  return ok
end

local only, ok = os.getenv("COMPUTESHADER_DEVICE"), true
for _, suite in ipairs(arg) do
  for _, backend in ipairs({ "cl", "gl" }) do
    local device = (not only or only == backend) and cs.devices(backend)[1]
    if device then
      ok = compare(
        ("%s: %s on %s"):format(suite, backend, device.name),
        require("bench.suites." .. suite)(backend)
      ) and ok
    end
  end
end
os.exit(ok and 0 or 1)

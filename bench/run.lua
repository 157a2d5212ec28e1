-- Runs benchmarks beside their peers, prints a table for each backend, and ends with the worst ratios.
-- Usage, from the project's root: run.lua suite.... COMPUTESHADER_DEVICE=cl or gl keeps to one backend.
local cs = require "computeshader"
local measure = require "bench.measure"

---@param a string a figure
---@param b string one with the same unit
---@return boolean
local function is_less(a, b)
  return tonumber(a:match("^%S+")) < tonumber(b:match("^%S+"))
end

---A job that the command reports several times gets the median.
---@param command string
---@return table<string, string>? figures by job, and the jobs in order; nil if the command gave none
---@return string? complaint
local function collect(command)
  local figures, reported, last_line = {}, {}, nil
  local pipe = assert(io.popen(command .. ' 2>&1 || echo "! failed"'))
  local complaint
  for line in pipe:lines() do
    local job, figure = line:match("^(.-): (%-?[%d.]+[e+%d-]* .*)$")
    if job then
      if not reported[job] then
        figures[#figures + 1], reported[job] = job, {}
      end
      table.insert(reported[job], figure)
      figures[job] = measure.middle(reported[job], is_less)
    elseif line == "! failed" then
      complaint = last_line or "it failed"
    elseif not line:find("^%s") and line ~= "stack traceback:" then
      last_line = line
    end
  end
  pipe:close()
  return #figures > 0 and figures or nil, complaint
end

local collected = {}

---A peer that is listed for both backends runs once.
---@param command string
---@return table<string, string>? figures
---@return string? complaint
local function collect_once(command)
  collected[command] = collected[command] or { collect(command) }
  return collected[command][1], collected[command][2]
end

local SECONDS = { s = 1, ms = 1e-3, us = 1e-6 }

---@param figure? string
---@return number? speed more is better; nil for a figure that is neither a time nor a rate
local function speed_of(figure)
  local number, unit = (figure or ""):match("^(%S+) (%S+)$")
  number = tonumber(number or "")
  return number and (SECONDS[unit] and 1 / (number * SECONDS[unit]) or unit:find("/s$") and number) or nil
end

---Adds to `ratios` each job that one of our columns and a peer both have, against the fastest peer.
---@param ratios table[]
---@param columns bench.Column[]
local function add_ratios(ratios, columns)
  local by_job = {}
  for _, column in ipairs(columns) do
    local figures = collect_once(column[2]) or {}
    for _, job in ipairs(figures) do
      local entry, speed = by_job[job] or { job = job }, speed_of(figures[job])
      local side = column.ours and "ours" or "peer"
      -- Our slower interpreter counts.
      if speed and (not entry[side] or (speed < entry[side].speed) == (side == "ours")) then
        entry[side] = { speed = speed, text = ("%s %s"):format(column[1], figures[job]) }
      end
      by_job[job] = entry
    end
  end
  for _, entry in pairs(by_job) do
    if entry.ours and entry.peer then
      entry.ratio = entry.ours.speed / entry.peer.speed
      ratios[#ratios + 1] = entry
    end
  end
end

---@param backend string
---@param ratios table[]
local function print_worst(backend, ratios)
  table.sort(ratios, function(a, b)
    return a.ratio < b.ratio
  end)
  print(("\n### The worst of %d ratios on %s\n"):format(#ratios, backend))
  print("| Job | Our speed as the peer's | Ours | Best peer |\n| --- | --- | --- | --- |")
  for i = 1, math.min(#ratios, 10) do
    local entry = ratios[i]
    print(("| %s | %.2f | %s | %s |"):format(entry.job, entry.ratio, entry.ours.text, entry.peer.text))
  end
end

---@param title string
---@param columns bench.Column[]
---@return boolean ok
local function compare(title, columns)
  local rows, by_job, notes, ok = { { "Job" }, { "---" } }, {}, {}, true
  for _, column in ipairs(columns) do
    local figures, complaint = collect_once(column[2])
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

-- NVIDIA slows an idle card to a sixth of its clock, unless a CUDA or OpenCL context is open, as it is for most
-- peers. Holding one open gives every column the same clock.
local clock_holder = cs.devices("cl")[1] and cs.open("cl")

local BACKENDS = { "cl", "gl" }
local only, ratios, ok = os.getenv("COMPUTESHADER_DEVICE"), { cl = {}, gl = {} }, true
for _, suite in ipairs(arg) do
  for _, backend in ipairs(BACKENDS) do
    local device = (not only or only == backend) and cs.devices(backend)[1]
    if device then
      local columns = require("bench.suites." .. suite)(backend)
      ok = compare(("%s: %s on %s"):format(suite, backend, device.name), columns) and ok
      add_ratios(ratios[backend], columns)
    end
  end
end
for _, backend in ipairs(BACKENDS) do
  if #ratios[backend] > 0 then
    print_worst(backend, ratios[backend])
  end
end
if clock_holder then
  clock_holder:release()
end
os.exit(ok and 0 or 1)

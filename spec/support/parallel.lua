-- Runs spec files side by side, each in a process of its own, and adds up their results.
-- Usage: parallel.lua [--jobs=N] [busted's options, as --name=value] [files and folders]
local support = require "spec.support"

local quote = support.quote

-- How long each file took when it last ran here. Starting with the longest keeps every core busy to the end.
local TIMES = "build/spec-seconds.txt"
local SUMMARY = "(%d+) success%a* / (%d+) failures? / (%d+) errors? / (%d+) pending"

local function parse_arguments()
  local jobs, options, paths = "$(nproc)", {}, {}
  for _, word in ipairs(arg) do
    if word:find("^%-%-jobs=%d+$") then
      jobs = word:match("%d+")
    else
      table.insert(word:find("^%-") and options or paths, quote(word))
    end
  end
  return jobs, table.concat(options, " "), #paths > 0 and table.concat(paths, " ") or "spec"
end

local function read_times()
  local times = {}
  local _, text = pcall(support.read_file, TIMES)
  for seconds, file in text:gmatch("(%d+)\t([^\n]+)\n") do
    times[file] = tonumber(seconds)
  end
  return times
end

local function write_times(times)
  local lines = {}
  for file, seconds in pairs(times) do
    lines[#lines + 1] = ("%d\t%s\n"):format(seconds, file)
  end
  pcall(support.write_file, TIMES, table.concat(lines)) -- the checkout may be read-only
end

-- A file that has not run yet may be long, so it comes first.
local function find_files(paths, times)
  local listing, status = support.shell(("find %s -name '*_spec.lua'"):format(paths))
  if status ~= 0 or listing == "" then
    io.stderr:write(listing, "Give spec files or folders that hold some, and options as --name=value.\n")
    os.exit(2)
  end
  local files = {}
  for file in listing:gmatch("[^\n]+") do
    files[#files + 1] = file
  end
  table.sort(files, function(a, b)
    local first, second = times[a] or math.huge, times[b] or math.huge
    return first > second or (first == second and a < b)
  end)
  return files
end

-- Returns a pipe with a line for each file that ends: its number, exit status and seconds.
-- Its output is then in `folder`, under that number.
local function start(files, jobs, options, folder)
  local words = {}
  for number, file in ipairs(files) do
    words[number] = number .. " " .. quote(file)
  end
  local busted = ("%s spec/support/busted.lua %s"):format(support.interpreter, options)
  local timed = 'first=$(date +%%s); %s "$1" >%s/$0 2>&1; echo $0 $? $(($(date +%%s) - first))'
  local job = timed:format(busted, quote(folder))
  local command = "printf '%%s\\0' %s | xargs -0 -n 2 -P %s sh -c %s"
  return assert(io.popen(command:format(table.concat(words, " "), jobs, quote(job))))
end

-- Successes, failures, errors and pending specs. A process that crashes, even at its exit, counts as an error.
local function count_results(output, status)
  local counts = { 0, 0, 0, 0 }
  local summary = { ("\n" .. output):match("\n" .. SUMMARY) }
  for i, count in ipairs(summary) do
    counts[i] = tonumber(count)
  end
  if (status ~= 0 or #summary == 0) and counts[2] + counts[3] == 0 then
    counts[3] = 1
  end
  return counts
end

local jobs, options, paths = parse_arguments()
local times, started = read_times(), os.time()
local files = find_files(paths, times)
local folder = support.shell("mktemp -d"):gsub("\n$", "")
local totals, failed, unfinished = { 0, 0, 0, 0 }, {}, #files

io.stdout:setvbuf("line")
local pipe = start(files, jobs, options .. " --output=plainTerminal", folder)
for line in pipe:lines() do
  local number, status, seconds = line:match("^(%d+) (%d+) (%d+)$")
  local file, output = files[tonumber(number)], support.read_file(folder .. "/" .. number)
  local counts = count_results(output, tonumber(status))
  local passed = counts[2] + counts[3] == 0
  local pending = counts[4] > 0 and (", %d pending"):format(counts[4]) or ""
  print(("%-4s %4d s  %s: %d passed%s"):format(passed and "ok" or "FAIL", seconds, file, counts[1], pending))
  if not passed then
    failed[#failed + 1] = file
    print((("\n%s\nexit status %s\n"):format(output, status):gsub("\n", "\n    ")))
  end
  for i, count in ipairs(counts) do
    totals[i] = totals[i] + count
  end
  unfinished = unfinished - 1
  if options == "" or not times[file] then
    times[file] = tonumber(seconds)
  end
end
pipe:close()
support.shell("rm -rf " .. quote(folder))
write_times(times)

totals[3] = totals[3] + unfinished
if #failed > 0 then
  print("Failed: " .. table.concat(failed, " "))
end
totals[5] = os.time() - started
print(("%d successes / %d failures / %d errors / %d pending : %d seconds"):format(support.unpack(totals)))
if totals[1] == 0 then
  print("No spec passed. A run that checks nothing has failed.")
end
os.exit(totals[1] > 0 and totals[2] + totals[3] == 0 and 0 or 1)

-- The words for what a Lua kernel reports: its faults and its prints.
local hidden = require "computeshader.data.hidden"
local problem = require "computeshader.compiler.problem"
local reports = require "computeshader.commands.reports"
local words = require "computeshader.lang.words"

local FAULT, PRINT = hidden.FAULT, hidden.PRINT

local SHOW = {
  int = function(word)
    return ("%.0f"):format(words.signed(word))
  end,
  uint = function(word)
    return ("%.0f"):format(word)
  end,
  float = function(word)
    return words.float_text(words.bits_float(word))
  end,
  bool = function(word)
    return tostring(word ~= 0)
  end,
}

local function fill(site, record, first)
  local count, conversion = 0, nil
  return (
    site.format:gsub("%%(.)([^%%]*)", function(letter, rest)
      if letter == "{" then
        conversion = "%" .. rest
        return ""
      elseif not letter:find("[slw]") then
        return letter .. rest
      end
      count = count + (letter == "l" and 2 or 1)
      local word = record[first + count - 1]
      local text = letter == "l" and words.long_text(record[first + count - 2], word)
        or letter == "w" and ("%.0f"):format(words.bits_float(word) + 0.0)
        or SHOW[site.types[count].name](word)
      local ok, converted = pcall(string.format, conversion, tonumber(text) or text)
      conversion = nil
      return (ok and converted or text) .. rest
    end)
  )
end

---@param translation cs.Translation
---@return cs.Reporter
return function(translation)
  local sites = translation.sites
  local function fault(record, at)
    local site, ids = sites[record[at + FAULT.site]], {}
    local extent, id, values = translation.group_size, at + FAULT.item - 1, at + FAULT.values
    for axis = 1, record[id + 3] + extent[3] > 1 and 3 or record[id + 2] + extent[2] > 1 and 2 or 1 do
      ids[axis] = SHOW.uint(record[id + axis])
    end
    local item = #ids > 1 and "(" .. table.concat(ids, ", ") .. ")" or ids[1]
    local where, what = problem.position(site.place), fill(site, record, values)
    local is_off_by_one = site.counts_from_zero and record[values] == record[values + 1]
    local ending = (is_off_by_one and "; elements count from 0" or "") .. problem.quote(site.place)
    return ("%s: %s, in item %s of %s%s"):format(where, what, item, translation.name, ending)
  end
  local function show(record, at)
    print(fill(sites[record[at + PRINT.site]], record, at + PRINT.values))
  end
  return reports.reporter(fault, translation.prints and show or nil)
end

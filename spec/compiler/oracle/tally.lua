-- Counts what became of programs and of their items.
local Tally = {}
Tally.__index = Tally

function Tally.new()
  return setmetatable({ counts = {}, reasons = {}, differences = {} }, Tally)
end

function Tally:count(outcome)
  return self.counts[outcome] or 0
end

-- Messages that differ only in their numbers and names are one reason.
function Tally:add(outcome, message, seed)
  self.counts[outcome] = self:count(outcome) + 1
  if message then
    local text = message:match("[^\n]*"):gsub("^.- error: .-:%d+: ", ""):gsub(", in item .*", "")
    text = outcome .. ": " .. text:gsub("'[%w_]+'", "'_'"):gsub("%-?%d[%d.e+]*", "N"):sub(1, 130)
    local reason = self.reasons[text] or { text = text, count = 0, seed = seed }
    self.reasons[text], reason.count = reason, reason.count + 1
  end
end

-- `groups` lists outcomes that together make a whole.
function Tally:report(groups)
  local lines, reasons = {}, {}
  for _, group in ipairs(groups) do
    local total = 0
    for _, outcome in ipairs(group) do
      total = total + self:count(outcome)
    end
    for _, outcome in ipairs(group) do
      lines[#lines + 1] = ("%8d %5.1f%%  %s"):format(
        self:count(outcome),
        100 * self:count(outcome) / math.max(total, 1),
        outcome
      )
    end
    lines[#lines + 1] = ""
  end
  for _, reason in pairs(self.reasons) do
    reasons[#reasons + 1] = reason
  end
  table.sort(reasons, function(a, b)
    return a.count > b.count or a.count == b.count and a.text < b.text
  end)
  for _, reason in ipairs(reasons) do
    lines[#lines + 1] = ("%8d  %s (seed %d)"):format(reason.count, reason.text, reason.seed)
  end
  return table.concat(lines, "\n")
end

return Tally

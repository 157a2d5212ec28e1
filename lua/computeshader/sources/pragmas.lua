-- Follows `#pragma pack`, which reaches the scanner as `_Pragma("pack(...)")`.
local tokens = require "computeshader.sources.tokens"

local ALIGNMENTS = { ["1"] = 1, ["2"] = 2, ["4"] = 4, ["8"] = 8, ["16"] = 16 }

---@param words string[] between the brackets of `pack`
---@param limit? integer the one in force
---@param stack { label?: string, limit?: integer }[]
---@return integer? limit
local function apply(words, limit, stack)
  local label, last = tokens.is_name(words[2]) and words[2] or nil, words[#words]
  if words[1] == "push" then
    stack[#stack + 1] = { label = label, limit = limit }
  elseif words[1] == "pop" then
    local at = #stack
    while label and at > 0 and stack[at].label ~= label do
      at = at - 1
    end
    while at > 0 and #stack >= at do
      limit = table.remove(stack).limit
    end
  end
  return last and last ~= "0" and (ALIGNMENTS[last] or limit) or nil
end

---@param list string[]
---@return string[] list with no pragmas
---@return table<integer, integer> limits by the place of an opening brace, the most that its members are aligned to
return function(list)
  local kept, limits, stack, limit, at = {}, {}, {}, nil, 1
  while list[at] do
    local token = list[at]
    if token == "_Pragma" and list[at + 3] == ")" then
      local inside, words = list[at + 2]:match('^"%s*pack%s*(%b())'), {}
      for word in (inside or ""):gmatch("[%w_]+") do
        words[#words + 1] = word
      end
      if inside then
        limit = apply(words, limit, stack)
      end
      at = at + 4
    else
      kept[#kept + 1], at = token, at + 1
      limits[#kept] = token == "{" and limit or nil
    end
  end
  return kept, limits
end

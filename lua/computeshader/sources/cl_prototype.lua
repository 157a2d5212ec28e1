-- A kernel's slots from its source. It stands in where the driver cannot reflect them.
local tokens = require "computeshader.sources.tokens"

local IMAGES = { image2d_t = 2, image3d_t = 3 }
local NO_PART_OF_A_TYPE = {}
for word in
  ("global local constant private const volatile restrict read_only write_only read_write pipe"):gmatch("%S+")
do
  NO_PART_OF_A_TYPE[word], NO_PART_OF_A_TYPE["__" .. word] = word, word
end

---@param words string[] of one parameter
---@param scanned cs.Scanner
---@return table slot as a driver would give it
local function slot_of(words, scanned)
  local said, spelling, is_pointer = {}, {}, false
  for _, word in ipairs(words) do
    local qualifier = NO_PART_OF_A_TYPE[word]
    is_pointer = is_pointer or word == "*"
    said[qualifier or ""] = said[qualifier or ""] or not is_pointer -- what follows a star is about the pointer
    spelling[#spelling + 1] = not qualifier and word or nil
  end
  local name = table.remove(spelling)
  if name == "[" then
    name, spelling[#spelling] = spelling[#spelling], "*"
  end
  local slot =
    { name = name, type = table.concat(spelling, " "):gsub(" %*", "*"), reads = not said.write_only }
  if said.pipe then
    slot.kind = "pipe"
  elseif scanned:resolve(spelling).pointer then
    slot.kind, slot.is_constant = said["local"] and "local" or "buffer", said.constant
    slot.writes = not (said.const or said.constant)
  elseif IMAGES[slot.type] then
    slot.kind, slot.dimensions, slot.writes = "image", IMAGES[slot.type], said.write_only or said.read_write
  else
    slot.kind = slot.type == "sampler_t" and "sampler" or "value"
  end
  return slot
end

---@param scanned cs.Scanner of a source that compiled
---@param bracket integer before the parameters
---@return table[] slots
return function(scanned, bracket)
  local list, slots, words = scanned.list, {}, {}
  local at, last = bracket + 1, tokens.skip(list, bracket) - 1
  while at <= last do
    local word = list[at]
    if word == "," or at == last then
      slots[#slots + 1], words = #words > 1 and slot_of(words, scanned) or nil, {}
    elseif word ~= "(" and not word:find("^__attribute") then
      words[#words + 1] = word
    end
    at = tokens.skip(list, at)
  end
  return slots
end

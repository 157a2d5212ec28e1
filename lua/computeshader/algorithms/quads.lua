-- Four neighbouring elements at a time, where the last four may be incomplete.
local lang = require "computeshader.lang"

local quads = {}

---Elements `4 * quad` to `4 * quad + 3`, with zeros for those from `count` on.
---@param values cs.Memory
---@param quad integer
---@param count integer
---@param four function makes a vector
---@return any
function quads.load(values, quad, count, four)
  local v = four(0)
  if quad < lang.idiv(count, 4) then
    v = lang.load4(values, quad)
  elseif quad == lang.idiv(count, 4) then
    for i = 0, lang.unroll(2) do
      if i < count % 4 then
        v[i] = values[4 * quad + i]
      end
    end
  end
  return v
end

---Stores the components of `v` that belong before element `count`.
---@param out cs.Memory
---@param quad integer
---@param count integer
---@param v any
function quads.store(out, quad, count, v)
  if quad < lang.idiv(count, 4) then
    lang.store4(out, quad, v)
  elseif quad == lang.idiv(count, 4) then
    for i = 0, lang.unroll(2) do
      if i < count % 4 then
        out[4 * quad + i] = v[i]
      end
    end
  end
end

return quads

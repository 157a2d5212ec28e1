-- Random numbers by Philox 4x32-10 (Salmon et al., 2011): elements 4i to 4i + 3 are counter i under the seed.
local elements = require "computeshader.toolbox.elements"
local lang = require "computeshader.lang"

local uint, bxor, mul_high, unroll = lang.uint, lang.bxor, lang.mul_high, lang.unroll

local function philox(counter, key)
  local x, y, z, w = uint(counter), uint(0), uint(0), uint(0)
  for round = 0, unroll(9) do
    local low, high = key.x + uint(round) * 0x9E3779B9, key.y + uint(round) * 0xBB67AE85
    x, y, z, w =
      bxor(mul_high(z, 0xCD9E8D57), y, low),
      z * 0xCD9E8D57,
      bxor(mul_high(x, 0xD2511F53), w, high),
      x * 0xD2511F53
  end
  return lang.uvec4(x, y, z, w)
end

---24 bits convert exactly, so that no device's rounding matters.
local function fractions(bits)
  return lang.vec4(lang.ivec4(lang.rshift(bits, 8))) * 2 ^ -24
end

---@type cs.KernelMaker
local function filler(shape, element)
  local convert = element == "float" and fractions or elements[element].four
  local function random(out, key, rows)
    local first, quads = lang.group_id(0) * rows * lang.local_size(0) + lang.local_id(0), lang.idiv(#out, 4)
    for quad = first, math.min(first + (rows - 1) * lang.local_size(0), quads - 1), lang.local_size(0) do
      lang.store4(out, quad, convert(philox(quad, key)))
    end
    if lang.global_id(0) < #out % 4 then
      out[4 * quads + lang.global_id(0)] = convert(philox(quads, key))[lang.global_id(0)]
    end
  end
  return { element .. "[]", "uvec2", "int" }, random, { group_size = shape.random.items, unchecked = true }
end

---@param job cs.Job
---@param buffer cs.Buffer
---@param seed integer
---@return cs.Buffer buffer
return function(job, buffer, seed)
  local shape = job.shape.random
  local rows = math.ceil(#buffer / (4 * shape.items))
  local rows_each = math.max(1, math.ceil(rows / shape.groups))
  local key = { seed % 2 ^ 32, math.floor(seed / 2 ^ 32) % 2 ^ 32 }
  job:run(
    job:kernel(filler, buffer.type),
    math.ceil(rows / rows_each) * shape.items,
    { buffer, key, rows_each }
  )
  return buffer
end

-- Fourier transforms of powers of two, as Stockham passes, which need no reordering.
--
-- A pass does many short transforms. An item holds up to 16 points of one in registers, and on a GPU the items of a
-- group exchange theirs through shared memory, so that one trip to memory serves up to 4,096 points.
-- Lengths and distances are given as their binary logarithms, called bits.
local lang = require "computeshader.lang"

local unpack = table.unpack or unpack
local vec2, uint, unroll, idiv = lang.vec2, lang.uint, lang.unroll, lang.idiv
local band, bxor, lshift, rshift = lang.band, lang.bxor, lang.lshift, lang.rshift

local COS_8TH, SIN_8TH, ROOT_HALF = math.cos(math.pi / 8), math.sin(math.pi / 8), math.sqrt(0.5)
local RADIANS = 2 * math.pi / 2 ^ 32

local function two_to(bits)
  return lang.int(lshift(1, bits))
end

local function times(a, b)
  return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)
end

---The point of the unit circle that lies `phase` / 2^32 of a turn clockwise. Reducing a whole number is exact, and
---quicker than what a sine must do for any angle.
local function turn(phase)
  local quarter = rshift(phase + 0x20000000, 30)
  local x = lang.int(phase - lshift(quarter, 30)) * RADIANS
  local s = x * x
  local sine = x + x * s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880))))
  local cosine = 1 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320))))
  local point = band(quarter, 1) == 0 and vec2(cosine, -sine) or vec2(-sine, -cosine)
  return quarter < 2 and point or -point
end

---Turns `v` clockwise by a constant number of sixteenths, below 8.
local function rotate(v, sixteenths)
  local near = sixteenths < 4 and v or vec2(v.y, -v.x)
  if sixteenths % 4 == 0 then
    return near
  elseif sixteenths % 4 == 2 then
    return vec2(near.x + near.y, near.y - near.x) * ROOT_HALF
  end
  return times(near, sixteenths % 4 == 1 and vec2(COS_8TH, -SIN_8TH) or vec2(SIN_8TH, -COS_8TH))
end

local function reversed(i, bits)
  return idiv(i % 2 * 8 + idiv(i, 2) % 2 * 4 + idiv(i, 4) % 2 * 2 + idiv(i, 8), two_to(4 - bits))
end

---Transforms the 2^bits points `v[first]`, `v[first + stride]` and so on.
local function transform(v, first, stride, bits)
  local count = two_to(bits)
  local points = lang.array("vec2", count)
  for i = 0, unroll(count - 1) do
    points[reversed(i, bits)] = v[first + i * stride]
  end
  for level = 0, unroll(bits - 1) do
    local half = two_to(level)
    for pair = 0, unroll(idiv(count, 2) - 1) do
      local low = 2 * pair - pair % half
      local a, b = points[low], rotate(points[low + half], pair % half * idiv(8, half))
      points[low], points[low + half] = a + b, a - b
    end
  end
  for i = 0, unroll(count - 1) do
    v[first + i * stride] = points[i]
  end
end

---Turns the `i`th of the same points by `i * step`, and by `start` if there is one.
local function twiddle(v, first, stride, bits, step, start)
  local factors = lang.array("vec2", two_to(bits))
  if start then
    factors[0] = turn(start)
    v[first] = times(v[first], factors[0])
  end
  for level = 0, unroll(bits - 1) do
    local power, half = turn(lshift(step, level)), two_to(level)
    for i = 0, unroll(half - 1) do
      factors[half + i] = (start or i > 0) and times(factors[i], power) or power
      v[first + (half + i) * stride] = times(v[first + (half + i) * stride], factors[half + i])
    end
  end
end

---Spreads any stride over the banks of shared memory. The place of `a + b` is the `bxor` of their places, if they
---have no bit in common.
local function banked(at)
  return lang.int(bxor(at, band(bxor(rshift(at, 4), rshift(at, 8)), 15)))
end

---Where transform `number` starts, if each has 2^bits points that lie 2^gap_bits apart.
local function start_of(number, bits, gap_bits)
  local within = band(number, two_to(gap_bits) - 1)
  return lang.int(lshift(number - within, bits) + within)
end

---@class cs.FftTiling
---@field items integer in a group, unless one transform needs more
---@field item_bits integer of the points that an item holds, up to 4
---@field row_bits integer of the longest row that takes one pass
---@field bits integer of the longest transform in any other pass

---@param tiling cs.FftTiling
---@param bits integer of each transform
---@return integer items in a group
local function items_of(tiling, bits)
  return math.max(tiling.items, two_to(math.max(bits - tiling.item_bits, 0)))
end

---@param tiling cs.FftTiling
---@param bits integer of each transform
---@param element "float"|"vec2" of the input
---@param reads_rows boolean whether a transform's points are neighbours in the input
---@param writes_rows boolean the same in the output
local function pass(_, tiling, bits, element, reads_rows, writes_rows)
  local ITEM_BITS = tiling.item_bits
  local HELD_BITS = math.min(bits, ITEM_BITS)
  local ITEMS, HELD, SHARERS = items_of(tiling, bits), two_to(HELD_BITS), two_to(bits - HELD_BITS)
  local TRANSFORMS, STEPS, LENGTH = idiv(ITEMS, SHARERS), math.ceil(bits / ITEM_BITS), two_to(bits)

  ---Which of the group's transforms the item works on, and its first point. Neighbours get neighbouring addresses.
  local function role(in_rows)
    local item = lang.local_id(0)
    if in_rows then
      return idiv(item, SHARERS), item % SHARERS
    end
    return item % TRANSFORMS, idiv(item, TRANSFORMS)
  end

  local function fft(
    out,
    values,
    count,
    read_bits,
    write_bits,
    column_bits,
    sign,
    real_scale,
    imaginary_scale
  )
    local v, first = lang.array("vec2", HELD), lang.group_id(0) * TRANSFORMS
    local own, point = role(reads_rows)
    if first + own < count then
      local gap = two_to(read_bits)
      local from = start_of(first + own, bits, read_bits) + point * gap
      for i = 0, unroll(HELD - 1) do
        local value = values[from + i * SHARERS * gap]
        v[i] = (element == "float" and vec2(value, 0) or value) * vec2(1, sign)
      end
    end
    if write_bits > column_bits then -- it is not the first pass along this axis
      local done = rshift(band(first + own, two_to(write_bits) - 1), column_bits)
      local step = lshift(uint(done), 32 - bits - (write_bits - column_bits))
      twiddle(v, 0, 1, HELD_BITS, step * SHARERS, step * point)
    end
    transform(v, 0, 1, HELD_BITS)
    local last_own, last_point = role(writes_rows)
    for step = 1, unroll(STEPS - 1) do
      local tile, done_bits = lang.shared("vec2", ITEMS * HELD), step * ITEM_BITS
      local writer = step == 1 and own * LENGTH + point * HELD
        or last_own * LENGTH + start_of(last_point, ITEM_BITS, done_bits - ITEM_BITS)
      if step > 1 then
        lang.barrier()
      end
      local to, from = banked(writer), banked(last_own * LENGTH + last_point)
      for i = 0, unroll(HELD - 1) do
        tile[bxor(to, banked(i * two_to(done_bits - ITEM_BITS)))] = v[i]
      end
      lang.barrier()
      for i = 0, unroll(HELD - 1) do
        v[i] = tile[bxor(from, banked(i * SHARERS))]
      end
      local step_bits = math.min(ITEM_BITS, bits - done_bits)
      local parts = two_to(ITEM_BITS - step_bits)
      for part = 0, unroll(parts - 1) do
        local done = (last_point + part * SHARERS) % two_to(done_bits)
        twiddle(v, part, parts, step_bits, lshift(uint(done), 32 - done_bits - step_bits))
        transform(v, part, parts, step_bits)
      end
    end
    if first + last_own < count then
      local gap = two_to(write_bits)
      local to = start_of(first + last_own, bits, write_bits) + last_point * gap
      for i = 0, unroll(HELD - 1) do
        out[to + i * SHARERS * gap] = v[i] * vec2(real_scale, imaginary_scale)
      end
    end
  end
  local types = { "vec2[]", element .. "[]", "int", "int", "int", "int", "float", "float", "float" }
  return types, fft, { group_size = ITEMS, unchecked = true }
end

---@class cs.FftPass
---@field bits integer
---@field gaps integer[] the bits between a transform's points in the input and in the output, and between an axis's
---@field uses_spare? boolean it writes to a spare buffer, not to the result
---@field [string] any for its run: the `kernel`, its `size`, and the `numbers` among its arguments

---@param passes cs.FftPass[]
---@param tiling cs.FftTiling
local function add_axis(passes, tiling, length_bits, column_bits)
  local is_one_row = column_bits == 0 and length_bits <= tiling.row_bits
  local done = 0
  for left = math.ceil(length_bits / (is_one_row and tiling.row_bits or tiling.bits)), 1, -1 do
    local bits = math.ceil((length_bits - done) / left)
    local gaps = { column_bits + length_bits - bits, column_bits + done, column_bits }
    passes[#passes + 1], done = { bits = bits, gaps = gaps }, done + bits
  end
end

---A pass that writes the places that it read can stay in one buffer. The others go between `out` and a spare one.
---@param passes cs.FftPass[]
---@param last_moves boolean the last pass, which could stay, changes buffers too
local function choose_buffers(passes, last_moves)
  local uses_spare = false
  for i = #passes, 1, -1 do
    local gaps = passes[i].gaps
    passes[i].uses_spare = uses_spare
    if gaps[1] ~= gaps[2] or last_moves and i == #passes then
      uses_spare = not uses_spare
    end
  end
end

local function bits_of(length)
  return math.floor(math.log(length, 2) + 0.5)
end

---The inverse is the conjugate of the transform of the conjugate, over the length.
---@param job cs.Job
---@return cs.FftPass[]
local function plan(job, count, width, element, is_inverse, in_place)
  local small, passes, sign = job.shape.small_fft, {}, is_inverse and -1 or 1
  local tiling = small and count < small.below and small or job.shape.fft
  add_axis(passes, tiling, bits_of(width), 0)
  add_axis(passes, tiling, bits_of(count / width), bits_of(width))
  passes[1] = passes[1] or { bits = 0, gaps = { 0, 0, 0 } }
  choose_buffers(passes, false)
  if in_place and not passes[1].uses_spare and passes[1].gaps[1] ~= passes[1].gaps[2] then
    choose_buffers(passes, true)
  end
  for i, each in ipairs(passes) do
    local bits, gaps, is_last = each.bits, each.gaps, i == #passes
    local shares, items = bits > tiling.item_bits, items_of(tiling, bits)
    local reads_rows, writes_rows = shares and gaps[1] == 0, shares and gaps[2] == 0
    each.kernel = job:kernel(pass, tiling, bits, i == 1 and element or "vec2", reads_rows, writes_rows)
    each.size = items * math.ceil(count / 2 ^ math.min(bits, tiling.item_bits) / items)
    local transforms, scale = math.floor(count / 2 ^ bits), is_inverse and is_last and 1 / count or 1
    local first_sign, last_sign = i == 1 and sign or 1, is_last and sign or 1
    each.numbers = { transforms, gaps[1], gaps[2], gaps[3], first_sign, scale, last_sign * scale }
  end
  return passes
end

local function new_plans()
  return {}
end

---@param job cs.Job
---@param out cs.Buffer
---@param values cs.Buffer which may be `out`
---@param count integer
---@param width integer
---@param is_inverse boolean
---@return cs.Buffer out
return function(job, out, values, count, width, is_inverse)
  local element, in_place = values.type, (out.whole or out) == (values.whole or values)
  -- The sum of two powers of two tells which they are.
  local key = (count + width) * 8
    + (element == "float" and 4 or 0)
    + (is_inverse and 2 or 0)
    + (in_place and 1 or 0)
  local plans = job:plan(new_plans)
  local passes = plans[key] or plan(job, count, width, element, is_inverse, in_place)
  plans[key] = passes
  local spare = nil
  for i = 1, #passes do
    spare = spare or passes[i].uses_spare and job:scratch("values", "vec2", count)
  end
  for i = 1, #passes do
    local each = passes[i]
    local to = each.uses_spare and spare or out
    job:run(each.kernel, each.size, { to, values, unpack(each.numbers) })
    values = to
  end
  return out
end

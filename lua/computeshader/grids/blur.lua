-- A Gaussian blur, one axis at a time. Each item sums a block of cells, so that it loads each weight once for them all.
local lang = require "computeshader.lang"

local unroll, idiv, global_id = lang.unroll, lang.idiv, lang.global_id

local blur = {}

---Each takes a place on an axis of `length` cells to the cell that stands for it.
blur.EDGES = {
  clamp = function(at, length)
    return lang.clamp(at, 0, length - 1)
  end,
  ["repeat"] = function(at, length)
    return (at < 0 or at >= length) and at % length or at
  end,
  mirror = function(at, length)
    if at >= 0 and at < length then
      return at
    end
    return idiv(at, length) % 2 == 0 and at % length or length - 1 - at % length
  end,
}

---Shows a CPU's compiler that an index is far from wrapping, so that it loads the cells after it as one vector.
local function small(index)
  return lang.band(index, 0x3FFFFFFF)
end

---@type cs.KernelMaker
local function weigher()
  local function weigh_taps(weights, radius, falloff, scale)
    local away = lang.float(global_id(0) - radius)
    weights[global_id(0)] = scale * math.exp(falloff * away * away)
  end
  return { "float[]", "int", "float", "float" }, weigh_taps, { unchecked = true }
end

---A GPU's neighbouring items take neighbouring cells. A CPU's item takes several, which its driver makes a vector.
---@type cs.KernelMaker
local function along_rows(shape, element, result, edge)
  local GROUP = shape.cooperates and { 32, 8 } or { 8, 8 }
  local CELLS, APART = 8, shape.cooperates and GROUP[1] or 1
  local function blur_rows(out, cells, weights, radius, width)
    local item, row = global_id(0), global_id(1) * width
    local x, sums = idiv(item, APART) * APART * CELLS + item % APART, lang.array(result, CELLS)
    local block = x - item % APART
    if block >= radius and block + APART * CELLS + radius <= width then
      for tap = 0, 2 * radius do
        local weight, first = weights[tap], small(row + x - radius + tap)
        for k = 0, unroll(CELLS - 1) do
          sums[k] = sums[k] + weight * cells[first + k * APART]
        end
      end
    elseif x < width then
      for tap = 0, 2 * radius do
        local weight = weights[tap]
        for k = 0, unroll(CELLS - 1) do
          sums[k] = sums[k] + weight * cells[row + edge(x - radius + tap + k * APART, width)]
        end
      end
    end
    for k = 0, unroll(CELLS - 1) do
      if x + k * APART < width then
        out[row + x + k * APART] = sums[k]
      end
    end
  end
  local types = { result .. "[]", element .. "[]", "float[]", "int", "int" }
  return types, blur_rows, { group_size = GROUP, unchecked = true }
end

---@return integer columns, integer rows of the block that an item takes across rows
local function block_of(shape)
  if shape.cooperates or shape.items > 1 then
    return 1, 8
  end
  return 8, 4
end

---Blurs along an axis whose cells are `stride` apart. The rows that a tap needs slide through registers.
---@type cs.KernelMaker
local function across_rows(shape, result, edge)
  local COLUMNS, ROWS = block_of(shape)
  local function blur_columns(out, cells, weights, radius, stride, length)
    local x, y = global_id(0) * COLUMNS, global_id(1) * ROWS
    local first = global_id(2) * length * stride + x
    local sums, window = lang.array(result, ROWS * COLUMNS), lang.array(result, ROWS * COLUMNS)
    local function slide(to)
      local from = small(first + edge(to, length) * stride)
      for k = 0, unroll((ROWS - 1) * COLUMNS - 1) do
        window[k] = window[k + COLUMNS]
      end
      -- Columns past the end of a row are never stored. The buffer has room for them after its last row.
      for k = 0, unroll(COLUMNS - 1) do
        window[(ROWS - 1) * COLUMNS + k] = cells[from + k]
      end
    end
    for row = 0, unroll(ROWS - 2) do
      slide(y - radius + row)
    end
    for tap = 0, 2 * radius do
      local weight = weights[tap]
      slide(y - radius + tap + ROWS - 1)
      for k = 0, unroll(ROWS * COLUMNS - 1) do
        sums[k] = sums[k] + weight * window[k]
      end
    end
    for row = 0, unroll(ROWS - 1) do
      for k = 0, unroll(COLUMNS - 1) do
        if y + row < length and x + k < stride then
          out[first + (y + row) * stride + k] = sums[row * COLUMNS + k]
        end
      end
    end
  end
  local types = { result .. "[]", result .. "[]", "float[]", "int", "int", "int" }
  return types, blur_columns, { group_size = { shape.cooperates and 32 or 8, 8, 1 }, unchecked = true }
end

---@param job cs.Job
---@param out cs.Grid it may be `grid`
---@param grid cs.Grid
---@param sigma number
---@param edge function one of `blur.EDGES`
---@return cs.Grid out
function blur.run(job, out, grid, sigma, edge)
  local radius, result, shape = math.floor(4 * sigma + 0.5), out.type, job.shape
  local falloff, total = radius > 0 and -0.5 / sigma ^ 2 or 0, 1
  for away = 1, radius do
    total = total + 2 * math.exp(falloff * away * away)
  end
  local width, height, depth = grid.width, grid.height, grid.depth
  local columns, rows = block_of(shape)
  local weights = job:scratch("weights", "float", 2 * radius + 1)
  local by_x = job:scratch("cells", result, #grid + columns)
  local by_y = depth > 1 and job:scratch("more cells", result, #grid + columns) or out
  job:run(job:kernel(weigher), 2 * radius + 1, { weights, radius, falloff, 1 / total })

  local items = shape.cooperates and 32 * math.ceil(width / 256) or math.ceil(width / 8)
  local along, across = job:kernel(along_rows, grid.type, result, edge), job:kernel(across_rows, result, edge)
  job:run(along, { items, height * depth }, { by_x, grid, weights, radius, width })
  local function run_across(to, from, stride, length, layers)
    local size = { math.ceil(stride / columns), math.ceil(length / rows), layers }
    job:run(across, size, { to, from, weights, radius, stride, length })
  end
  run_across(by_y, by_x, width, height, depth)
  if depth > 1 then
    run_across(out, by_y, width * height, depth, 1)
  end
  return out
end

return blur

-- How work is cut up for each kind of device.
--
-- On a GPU the items of a group share a tile, and neighbouring items touch neighbouring elements.
-- On a CPU each item works alone through a long run of elements.
local shapes = {}

---@class cs.AlgorithmShape
---@field cooperates boolean groups share tiles
---@field looks_back? boolean a group may wait for one that started before it
---@field items integer in a group whose items work alone
---@field run integer elements that such an item takes; a multiple of 16
---@field [string] any

---@param overrides table
---@return cs.AlgorithmShape
local function for_gpu(overrides)
  local shape = {
    cooperates = true,
    items = 256,
    run = 64,
    -- NVIDIA's OpenGL streams memory at half the speed through more groups than it can hold at once.
    reduce = { items = 256, rows = 8, groups = 1024 },
    scan = { items = 256, rows = 4 },
    small_scan = { below = 0 },
    fold = { rows = 8, groups = 2048 }, -- no more groups than one holds parts
    compact = { rows = 2, copied_rows = 8, groups = 1024, scans_from = 2 ^ 21 },
    merge = { items = 256, fan = 8, up_to = 2 ^ 17 },
    sort = { rows = 24 },
    -- The radix sort takes up to 1,024 of these tiles without a scan.
    small_sort = { rows = 8, below = 2 ^ 21 },
    random = { items = 256, groups = 1024 },
    histogram = { items = 256, rows = 2, span = 8192, groups = 1024 },
    -- A whole row of up to 2^12 points takes one pass. Other passes keep at least 32 bytes together.
    fft = { items = 256, item_bits = 4, row_bits = 12, bits = 10 },
    matmul = {
      down = 16,
      across = 16,
      rows = 8,
      columns = 8,
      depth = 8,
      groups = 512,
      units = 132,
      least_terms = 128,
    },
    -- Large tiles would leave much of the device idle on a product of few elements.
    tiny_matmul = {
      down = 16,
      across = 16,
      rows = 4,
      columns = 4,
      depth = 16,
      groups = 264,
      least_terms = 256,
      below = 2 ^ 19,
    },
    tall_matmul = {
      up_to = 32,
      down = 16,
      across = 8,
      rows = 8,
      columns = 4,
      depth = 16,
      groups = 528,
      least_terms = 128,
    },
    wide_matmul = {
      up_to = 32,
      down = 8,
      across = 16,
      rows = 4,
      columns = 8,
      depth = 16,
      groups = 528,
      least_terms = 128,
    },
    matmul_rows = { columns = 8, terms = 64, items = 128, groups = 1024, least_terms = 2048 },
    narrow_matmul = { up_to = 8, down = 128, across = 1, rows = 1, columns = 4, groups = 1, least_terms = 64 },
    flat_matmul = {
      up_to = 16,
      down = 1,
      across = 128,
      rows = 4,
      columns = 4,
      terms = 8,
      groups = 1024,
      least_terms = 32,
    },
  }
  for key, value in pairs(overrides) do
    shape[key] = value
  end
  return shape
end

shapes.gpu = for_gpu({})
---Only NVIDIA has `features.subgroups`. It never suspends a group that has started, so look-back is safe.
shapes.gpu_with_subgroups = for_gpu({
  looks_back = true,
  reduce = { items = 1024, rows = 4, groups = 256 },
  scan = { items = 512, rows = 16 },
  small_scan = { items = 256, rows = 4, below = 2 ^ 23 },
  fold = { rows = 4, groups = 1024 },
  histogram = { items = 1024, rows = 1, span = 4096, groups = 256 },
  -- With more points for each item, a small transform would leave most of the device idle.
  small_fft = { items = 256, item_bits = 3, row_bits = 12, bits = 9, below = 2 ^ 19 },
  merge = { items = 1024, fan = 8, up_to = 2 ^ 17 },
  sort = { rows = 21 }, -- more rows take too many registers, and fewer too much scratch
  matmul = {
    down = 8,
    across = 16,
    rows = 16,
    columns = 8,
    depth = 8,
    groups = 512,
    units = 132,
    least_terms = 128,
  },
})

---Its OpenCL has quick sub-group barriers, and starts groups quickly. Its OpenGL has neither.
shapes.opencl_with_subgroups = setmetatable({
  fold = shapes.gpu.fold,
  compact = { rows = 2, copied_rows = 32, groups = 8192, scans_from = 2 ^ 21 },
  sort = { rows = 32, uses_barriers = true },
}, { __index = shapes.gpu_with_subgroups })

shapes.cpu = {
  cooperates = false,
  items = 1,
  run = 4096,
  sort = { run = 65536, alone = 65536 },
  random = { items = 64, groups = 2 ^ 20 },
  histogram = { items = 1, rows = 0, span = 65536, groups = 1024 },
  fft = { items = 16, item_bits = 4, row_bits = 4, bits = 4 },
  matmul = { down = 8, across = 8, rows = 4, columns = 16, depth = 256, groups = 1, least_terms = 256 },
  matmul_rows = { columns = 4, terms = 16, items = 1, groups = 64, least_terms = 16384 },
  narrow_matmul = { up_to = 4, down = 64, across = 1, rows = 1, columns = 4, groups = 1, least_terms = 256 },
  flat_matmul = {
    up_to = 2,
    down = 1,
    across = 8,
    rows = 1,
    columns = 64,
    depth = 64,
    groups = 1,
    least_terms = 256,
  },
}

---llvmpipe runs eight items at once, and ends their loops after 65,535 turns in all.
shapes.cpu_with_loop_limit = {
  cooperates = false,
  items = 8,
  run = 4096,
  sort = { run = 8192, alone = 4096 },
  random = { items = 64, groups = 2 ^ 20 },
  histogram = { items = 8, rows = 0, span = 16384, groups = 2 ^ 20 },
  fft = { items = 64, item_bits = 4, row_bits = 4, bits = 4 },
  matmul = { down = 1, across = 8, rows = 8, columns = 8, depth = 4096, groups = 1, least_terms = 256 },
  matmul_rows = { columns = 4, terms = 16, items = 8, groups = 64, least_terms = 16384, most_terms = 2 ^ 18 },
  narrow_matmul = { up_to = 4, down = 8, across = 1, rows = 8, columns = 4, groups = 1, least_terms = 256 },
  flat_matmul = {
    up_to = 2,
    down = 1,
    across = 8,
    rows = 1,
    columns = 8,
    depth = 4096,
    groups = 1,
    least_terms = 256,
  },
}

---The CPU's shape for a device whose groups are smaller than it asks for.
---@param gpu cs.Device
---@return cs.AlgorithmShape
local function for_small_groups(gpu)
  local most, shape = 1, {}
  while most * 2 <= gpu.limits.group_size do
    most = most * 2
  end
  for name, part in pairs(shapes.cpu) do
    if type(part) == "table" then
      local fitted = {}
      for key, value in pairs(part) do
        fitted[key] = (key == "items" or key == "across") and math.min(value, most) or value
      end
      fitted.down = part.down and math.min(part.down, math.floor(most / fitted.across))
      part = fitted
    end
    shape[name] = part
  end
  return shape
end

---@param gpu cs.Device
---@return cs.AlgorithmShape
local function choose(gpu)
  if gpu.features.loop_limit then
    return shapes.cpu_with_loop_limit
  elseif gpu.limits.group_size < 64 then
    return for_small_groups(gpu)
  elseif gpu.type == "cpu" or gpu.limits.group_size < 256 or gpu.limits.local_memory < 32768 then
    return shapes.cpu
  elseif gpu.features.subgroups and gpu.features.opencl then
    return shapes.opencl_with_subgroups
  end
  return gpu.features.subgroups and shapes.gpu_with_subgroups or shapes.gpu
end

local chosen = setmetatable({}, { __mode = "k" })

---@param gpu cs.Device
---@return cs.AlgorithmShape
function shapes.of(gpu)
  local shape = chosen[gpu]
  if not shape then
    shape = choose(gpu)
    chosen[gpu] = shape
  end
  return shape
end

return shapes

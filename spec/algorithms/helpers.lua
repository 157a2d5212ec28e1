-- What the specs of the algorithms share.
local assert = require "luassert"
local busted = require "busted"
local shapes = require "computeshader.toolbox.shapes"
local support = require "spec.support"

local helpers = {}

helpers.ELEMENTS = { "int", "uint", "float" }

---A GPU's kernels with small tiles, so that a CPU driver builds them quickly and short lists have many levels.
local function small_tiles(looks_back)
  return {
    cooperates = true,
    looks_back = looks_back,
    items = 32,
    run = 16,
    reduce = { items = 32, rows = 2, groups = 8 },
    scan = { items = looks_back and 128 or 64, rows = looks_back and 1 or 2 },
    small_scan = { below = 0 },
    fold = { rows = 2, groups = 40 },
    compact = { rows = 2, copied_rows = 4, groups = 3, scans_from = 9 * 1024 },
    merge = { items = 32, fan = 4, up_to = 600 },
    sort = { rows = 5, uses_barriers = true },
    small_sort = { rows = 4, below = looks_back and 0 or 19 * 1024 },
    random = { items = 32, groups = 3 },
    histogram = { items = 32, rows = 2, span = 512, groups = 3 },
    fft = { items = 32, item_bits = 4, row_bits = 9, bits = 6 },
    small_fft = { items = 16, item_bits = 3, row_bits = 8, bits = 5, below = 512 },
    matmul = shapes.gpu_with_subgroups.matmul,
    tiny_matmul = setmetatable({ below = 0 }, { __index = shapes.gpu.tiny_matmul }),
    matmul_rows = { columns = 8, terms = 32, items = 64, groups = 400, least_terms = 128 },
    tall_matmul = shapes.gpu.tall_matmul,
    wide_matmul = shapes.gpu.wide_matmul,
    narrow_matmul = shapes.gpu.narrow_matmul,
    flat_matmul = shapes.gpu.flat_matmul,
  }
end

helpers.SMALL_TILES, helpers.LOOKING_BACK = small_tiles(false), small_tiles(true)

---Calls `body()` while every device has that shape.
function helpers.with_shape(shape, body)
  local of = shapes.of
  shapes.of = function()
    return shape
  end
  local ok, problem = pcall(body)
  shapes.of = of
  if not ok then
    error(problem, 0)
  end
end

---Describes `body(gpu, it, shape)` for each backend: in the device's own shape, and in a GPU's with small tiles.
---Kernels that are slow to build may keep the small tiles to one backend.
function helpers.in_each_shape(title, body, tiled_backend)
  support.on_each_backend(title, function(gpu)
    local has_tiles = gpu.backend == (tiled_backend or gpu.backend)
    for _, shape in ipairs({ shapes.of(gpu), has_tiles and helpers.SMALL_TILES or nil }) do
      local suffix = shape == helpers.SMALL_TILES and ", in small tiles #long" or ""
      body(gpu, function(name, spec)
        busted.it(name .. suffix, function()
          helpers.with_shape(shape, spec)
        end)
      end, shape)
    end
  end)
end

---0, 1, some primes, and either side of each of the tile sizes.
function helpers.lengths(...)
  local lengths = { 0, 1, 2, 3, 17, 1009 }
  for _, size in ipairs({ ... }) do
    for length = size - 1, size + 1 do
      lengths[#lengths + 1] = length
    end
  end
  return lengths
end

---Whole numbers from `least` to `most`, the same on every Lua.
function helpers.numbers(count, least, most)
  local random = support.random(count + 12345)
  return support.list(count, function()
    return least + (random(0, 65535) * 65536 + random(0, 65535)) % (most - least + 1)
  end)
end

---Like `assert.same` for long lists of numbers: quick, and it names the first difference. NaN equals NaN.
function helpers.assert_list(expected, found, what)
  assert.equal(#expected, #found, what)
  for i, value in ipairs(expected) do
    if value ~= found[i] and (value == value or found[i] == found[i]) then
      error(("%s: element %d of %d is %s, not %s"):format(what or "", i - 1, #found, found[i], value), 2)
    end
  end
end

return helpers

-- An optimised kernel gives what the plain build and the interpreter give, and raises what the plain build raises.
-- SPEC_PROGRAMS sets how many kernels, and SPEC_SEED the first one's seed.
local kernels = require "spec.compiler.optimise.kernels"
local lang = require "computeshader.lang"
local support = require "spec.support"

local COUNT, FIRST = tonumber(os.getenv("SPEC_PROGRAMS") or 3), tonumber(os.getenv("SPEC_SEED") or 1)
local TYPES = { "int[]", "int[]", "int[]", "int", "int", "int" }
local SHAPES = { { 53, 37 }, { 1, 1 }, { 19, 1 }, { 2, 9 }, { 64, 33 } }

local function strict(list)
  local function refuse()
    error("out of range", 0)
  end
  local cells = setmetatable({}, { __index = refuse, __newindex = refuse })
  for i, value in ipairs(list) do
    rawset(cells, i - 1, value)
  end
  return cells
end

-- Gives the cells, and the items that raise, by the name that a message gives them.
local function interpret(text, size, lists, w, h, s)
  local id, faulty = {}, {}
  local names = {
    global_id = function(axis)
      return id[axis]
    end,
    global_size = function()
      return size[1]
    end,
  }
  local fn = load(
    "return " .. text:gsub("#a", #lists[2]),
    "kernel",
    "t",
    setmetatable(names, {
      __index = function(_, name)
        return lang[name] or _G[name]
      end,
    })
  )()
  local out, a, k = strict(lists[1]), strict(lists[2]), strict(lists[3])
  for y = 0, (size[2] or 1) - 1 do
    for x = 0, size[1] - 1 do
      id[0], id[1] = x, y
      faulty[size[2] and ("(%d, %d)"):format(x, y) or tostring(x)] = not pcall(fn, out, a, k, w, h, s) or nil
    end
  end
  return out, faulty
end

local function run(gpu, kernel, size, lists, w, h, s)
  local out = gpu:buffer("int", lists[1])
  local ok, failure = pcall(function()
    kernel:run(size, { out, gpu:buffer("int", lists[2]), gpu:buffer("int", lists[3]), w, h, s })
    gpu:finish()
  end)
  return out:totable(), not ok and tostring(failure):match("kernel error: (.*)") or not ok and error(failure)
end

local function compare(gpu, seed)
  local text, is_flat = kernels.new(seed)
  local random = kernels.random(seed + 1000)
  local plain, optimised = gpu:kernel(TYPES, text, { optimise = false }), gpu:kernel(TYPES, text)
  for round, shape in ipairs(SHAPES) do
    local w, h, s, lists = shape[1], shape[2], round == 1 and 1 or random(-1, 3), { {}, {}, {} }
    for i = 1, w * h do
      lists[1][i], lists[2][i], lists[3][i] = -1, random(0, 5), random(0, 9)
    end
    -- In the last round, what is read is a cell too short.
    lists[2][w * h] = round < #SHAPES and lists[2][w * h] or nil
    local size = is_flat and { w * h } or { w, h }
    local where = ("seed %d, %d by %d, s = %d\n%s\n"):format(seed, w, h, s, text)
    local wanted, wanted_fault = run(gpu, plain, size, lists, w, h, s)
    local cells, fault = run(gpu, optimised, size, lists, w, h, s)
    local lua_cells, faulty = interpret(text, size, lists, w, h, s)
    assert(not fault == not wanted_fault, where .. tostring(fault or wanted_fault))
    if fault then
      -- Which item's fault is reported is a race, unless there is only one.
      local item = fault:match("in item (.-) of")
      assert(
        item ~= wanted_fault:match("in item (.-) of") or fault == wanted_fault,
        where .. fault .. wanted_fault
      )
      assert(faulty[item] or fault:find("by zero"), where .. fault)
    end
    -- An item that has faulted may leave a long loop at any turn.
    for i, value in ipairs(fault and text:find("for") and {} or fault and text:find("while") and {} or cells) do
      if value ~= wanted[i] or not fault and value ~= lua_cells[i - 1] then
        error(("%scell %d is %d, not %d or %s"):format(where, i - 1, value, wanted[i], lua_cells[i - 1]))
      end
    end
    assert(fault or not next(faulty), where .. "only the interpreter raised")
  end
end

support.on_each_backend("Optimised kernels #long", function(gpu)
  it("give the same cells and faults as plain ones", function()
    for seed = FIRST, FIRST + COUNT - 1 do
      compare(gpu, seed)
    end
  end)

  it("do so too in the form that a GPU gets", function()
    local target = gpu.target
    local is_cpu, is_llvmpipe = target.is_cpu, target.is_llvmpipe
    finally(function()
      target.is_cpu, target.is_llvmpipe = is_cpu, is_llvmpipe
    end)
    -- llvmpipe's own faults are worked around by its name, so there only kernels with no loops can pass for a GPU's.
    target.is_cpu, target.is_llvmpipe = false, false
    for seed = FIRST + 500, FIRST + 499 + COUNT do
      local text = kernels.new(seed)
      if not (is_llvmpipe and (text:find("while") or text:find("[%%sk][^\n]* do\n"))) then
        compare(gpu, seed)
      end
    end
  end)
end)

-- Random kernels that read and write buffers and grids, run at sizes that fit and at sizes that do not. The
-- optimiser leaves out the checks that it can prove for a run, and this holds its results and its errors to Lua's.
local lang = require "computeshader.lang"
local support = require "spec.support"

local accesses = {}

local RUNS = 6
-- <x> and <y> are coordinates, <i> an index, and <c> a small constant. `n` and `k` are arguments.
-- stylua: ignore
local FORMS = {
  x = { "x", "x", "x + <c>", "x + <c>", "x + k", "2 * x", "n - 1 - x", "idiv(x, 2)", "y", "<c>", "x + d", "x + d" },
  y = { "y", "y", "y + <c>", "y + <c>", "y - k", "g.height - 1 - y", "0", "y + d" },
  i = {
    "y * n + x", "y * n + x + <c>", "x", "x + d", "(x + <c>) % n", "(y + <c>) % g.height * n + (x + d) % n",
    "#list - 1 - x", "clamp(y + d, 0, g.height - 1) * n + clamp(x + <c>, 0, n - 1)", "math.min(<x>, #list - 1)",
    "(<x>) % #list", "x * k", "math.max(<x>, 0)", "list[x] % #list", "idiv(x, k)",
  },
  read = {
    "g:get(<x>, <y>)", "(g:get(<x>, <y>) or <c>)", "(g:get(<x>, <y>) or <c>)", "g:wrap(<x>, <y>)", "g:wrap(<x>, <y>)",
    "g:clamp(<x>, <y>)", "g:clamp(<x>, <y>)", "g[<i>]", "list[<i>]", "list[<i>]", "g[g:index(<x>, <y>)]",
    "(x * n + 7) % k", "math.floor(16 * g:sample((<x>) / 2, (<y>) / 2))",
    "(x + 1 < g.width and g:get(x + 1, 0) or 0)",
  },
  test = {
    "x > 0 and x < g.width - 1 and y > 0 and y < g.height - 1", "x + k < n", "x >= n", "y == 0", "x % 2 == 0",
    "sum > 100", "y * n + x < #list",
  },
  bounds = { "-1, 1", "-2, 2", "0, k", "-k, k", "0, n - 1", "1, x", "2, 0, -1" },
  statement = {
    "sum = sum * 3 + <read>", "sum = sum + <read> - <read>", "if <test> then sum = sum + <read> end",
    "if <test> then return end", "for d = <bounds> do sum = sum + <read> end",
    "for d = <bounds> do sum = sum + <read> * d end",
    "for d = -1, 1 do for e = -1, 1 do sum = sum + g:wrap(x + e, y + d) end end",
    "for d = <bounds> do if <test> then break end sum = sum + <read> end",
  },
  -- No two items write one cell.
  write = {
    "out:set(x, y, sum)", "out:set(x, y, sum)", "out:set(x, y, out:get(x, y) + sum)", "out:set(x + k, y, sum)",
    "out:set(g.width - 1 - x, y, sum)",
  },
}

local function expand(random, form)
  return (
    form:gsub("<(%l+)>", function(word)
      return word == "c" and ("(%d)"):format(random(-2, 2))
        or expand(random, FORMS[word][random(1, #FORMS[word])])
    end)
  )
end

local function generate(random)
  local is_flat = random(1, 3) == 1
  local lines = {
    "return function(out, g, list, n, k)",
    is_flat and "local i = global_id()\nlocal x, y = i % g.width, idiv(i, g.width)"
      or "local x, y = global_id()",
    "local sum, d = 0, 0",
  }
  for _ = 1, random(1, 3) do
    lines[#lines + 1] = expand(random, "<statement>")
  end
  return table.concat(lines, "\n") .. "\n" .. expand(random, "<write>") .. "\nend", is_flat
end

-- A grid in plain Lua, as the manual describes it. A buffer is a grid of one row.
local function model(cells, width, height)
  local fields = { width = width, height = height }
  local function is_inside(x, y)
    return x >= 0 and x < width and y >= 0 and y < height
  end
  function fields.index(_, x, y)
    return assert(is_inside(x, y)) and y * width + x
  end
  function fields.get(_, x, y)
    return is_inside(x, y) and cells[y * width + x + 1] or nil
  end
  function fields.set(self, x, y, value)
    cells[self:index(x, y) + 1] = value
  end
  function fields.wrap(self, x, y)
    return self:get(x % width, y % height)
  end
  function fields.clamp(self, x, y)
    return self:get(lang.clamp(x, 0, width - 1), lang.clamp(y, 0, height - 1))
  end
  function fields.sample(self, x, y)
    local left, top = math.floor(x), math.floor(y)
    local function row(at)
      return lang.mix(self:clamp(left, at), self:clamp(left + 1, at), x - left)
    end
    return lang.mix(row(top), row(top + 1), y - top)
  end
  -- LuaJIT takes a length from a metatable only for a userdata.
  local object = support.is_luajit and rawget(_G, "newproxy")(true) or setmetatable({}, {})
  getmetatable(object).__len = function()
    return #cells
  end
  getmetatable(object).__index = function(_, key)
    return fields[key] or assert(cells[key + 1])
  end
  return object
end

-- Shapes on both sides of a group's and a vector's width, and a run that fits them more often than not.
local function choose_run(random, is_flat)
  local function near(value, least)
    return random(1, 4) == 1 and math.max(least, value + random(-2, 2)) or value
  end
  local width = ({ 1, 2, 5, 16, 33, 64, 70, 131 })[random(1, 8)]
  local height = ({ 1, 2, 3, 9, 19, 26 })[random(1, 6)]
  local margin = random(0, 1) * 2
  local run =
    { width = width + margin, height = height + margin, n = near(width + margin, 1), k = random(-1, 6) % 4 }
  run.length = near(run.width * run.height, 1)
  run.size = is_flat and { near(run.width * height, 1), 1 } or { near(width, 1), near(height, 1) }
  return run
end

local function check_run(gpu, kernel, fn, globals, element, run, random)
  local function numbers(count)
    return support.list(count, function()
      return random(0, 99)
    end)
  end
  local shape, cells, list = { run.width, run.height }, numbers(run.width * run.height), numbers(run.length)
  local expected = numbers(#cells)
  local out = gpu:grid("int", shape, { data = expected })
  local arguments =
    { out, gpu:grid(element, shape, { data = cells }), gpu:buffer(element, list), run.n, run.k }
  local ok, message = pcall(function()
    kernel:run(run.size, arguments)
    gpu:finish()
  end)
  local models =
    { model(expected, run.width, run.height), model(cells, run.width, run.height), model(list, #list, 1) }
  local raised, count = {}, 0
  for y = 0, run.size[2] - 1 do
    for x = 0, run.size[1] - 1 do
      function globals.global_id()
        return x, y
      end
      if not pcall(fn, models[1], models[2], models[3], run.n, run.k) then
        raised[("%d, %d"):format(x, y)], count = true, count + 1
      end
    end
  end
  local different = 0
  for i, value in ipairs(out:totable()) do
    different = different + (value == expected[i] and 0 or 1)
  end
  local item = not ok and (message:match("kernel error: .-, in item %(?([%d, ]+)%)? of") or error(message, 0))
  if ok and count > 0 then
    return nil, ("Lua raises in item (%s), and the kernel does not"):format((next(raised)))
  elseif item and not (raised[item] or raised[item .. ", 0"]) then
    return nil, "Lua does not raise in that item: " .. message
  elseif different > count then -- an item that faults goes on, and may write its cell
    return nil, ("%d cells differ, and %d items raise"):format(different, count)
  end
  return ok and "runs the same" or "runs raised, as in Lua"
end

function accesses.check(gpu, seed, tally)
  local random = support.random(seed * 104729 + 7)
  random(0, 1) -- the first number of a stream is much like its neighbour's
  local text, is_flat = generate(random)
  local element = ({ "int", "int", "uint8", "int16" })[random(1, 4)]
  local globals = setmetatable({ math = math }, { __index = lang })
  local fn = assert(load(text, nil, "t", globals))()
  local kernel = gpu:kernel({ "int[,]", element .. "[,]", element .. "[]", "int", "int" }, fn)
  for _ = 1, RUNS do
    local run = choose_run(random, is_flat)
    -- LuaJIT divides an integer by zero without raising.
    run.k = support.is_luajit and math.max(run.k, 1) or run.k
    local outcome, difference = check_run(gpu, kernel, fn, globals, element, run, random)
    globals.global_id = nil
    if not outcome then
      local format = "with %s grids of %dx%d, a list of %d, n = %d, k = %d and a size of %dx%d: %s"
      difference = format:format(
        element,
        run.width,
        run.height,
        run.length,
        run.n,
        run.k,
        run.size[1],
        run.size[2],
        difference
      )
      table.insert(tally.differences, { case = { seed = seed, text = text }, text = difference })
      break
    end
    tally:add(outcome)
  end
  kernel:release()
end

accesses.OUTCOMES = { { "runs the same", "runs raised, as in Lua" } }

return accesses

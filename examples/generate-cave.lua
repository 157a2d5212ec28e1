-- Grows a cave with a cellular automaton, and writes cave.png.
-- Usage: generate-cave.lua [seed] [--show]
local cs = require "computeshader"
local lang = require "computeshader.lang"

local WIDTH, HEIGHT, STEPS, ALIVE_AT_START = 800, 600, 8, 0.45

local seed, show = nil, false
for _, argument in ipairs(arg) do
  if argument == "--show" then
    show = true
  elseif not seed and argument:find("^%d+$") and tonumber(argument) < 2 ^ 31 then
    seed = tonumber(argument)
  else
    io.stderr:write("usage: generate-cave.lua [seed] [--show], with a whole seed from 0 to 2147483647\n")
    os.exit(2)
  end
end
seed = seed or 1

local gpu = cs.open()

local evolve = gpu:kernel({ "int[,]", "int[,]", "image" }, function(before, after, picture)
  local x, y = lang.global_id()
  local cell = before:get(x, y)
  local neighbours = -cell
  for dy = -1, 1 do
    for dx = -1, 1 do
      neighbours = neighbours + (before:get(x + dx, y + dy) or 0)
    end
  end
  cell = (neighbours > 4 or cell == 1 and neighbours >= 3) and 1 or 0
  after:set(x, y, cell)
  picture:set(x, y, cell)
end)

-- Our own generator, so that a seed gives the same cave on every Lua.
local cells, state = {}, seed % 2147483646 + 1
for i = 1, WIDTH * HEIGHT do
  state = state * 48271 % 2147483647
  cells[i] = state / 2147483647 < ALIVE_AT_START and 1 or 0
end

-- One run a step, between two grids: a barrier would not hold across groups.
local size = { WIDTH, HEIGHT }
local before, after = gpu:grid("int", size, { data = cells }), gpu:grid("int", size)
local picture = gpu:image("r8", size)
for _ = 1, STEPS do
  evolve:run(picture, { before = before, after = after, picture = picture })
  before, after = after, before
end

picture:save("cave.png")
print(("Wrote cave.png, grown from seed %d on %s (%s)"):format(seed, gpu.name, gpu.backend))
if show then
  picture:show()
end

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

local evolve = gpu:kernel({ "int[]", "int[]", "image" }, function(before, after, picture)
  local x, y = lang.global_id(0), lang.global_id(1)
  local cell = before[y * WIDTH + x]
  local neighbours = -cell
  for row = math.max(y - 1, 0), math.min(y + 1, HEIGHT - 1) do
    for column = math.max(x - 1, 0), math.min(x + 1, WIDTH - 1) do
      neighbours = neighbours + before[row * WIDTH + column]
    end
  end
  cell = (neighbours > 4 or cell == 1 and neighbours >= 3) and 1 or 0
  after[y * WIDTH + x] = cell
  picture:set(x, y, cell)
end)

-- Our own generator, so that a seed gives the same cave on every Lua.
local cells, state = {}, seed % 2147483646 + 1
for i = 1, WIDTH * HEIGHT do
  state = state * 48271 % 2147483647
  cells[i] = state / 2147483647 < ALIVE_AT_START and 1 or 0
end

-- One run a step, between two buffers: a barrier would not hold across groups.
local before, after = gpu:buffer("int", cells), gpu:buffer("int", #cells)
local picture = gpu:image("r8", { WIDTH, HEIGHT })
for _ = 1, STEPS do
  evolve:run(picture, { before = before, after = after, picture = picture })
  before, after = after, before
end

picture:save("cave.png")
print(("Wrote cave.png, grown from seed %d on %s (%s)"):format(seed, gpu.name, gpu.backend))
if show then
  picture:show()
end

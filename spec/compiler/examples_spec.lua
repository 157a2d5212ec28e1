local support = require "spec.support"

local WIDTH, HEIGHT = 800, 600

local function plain_cave(seed)
  local cells, state = {}, seed + 1
  for i = 1, WIDTH * HEIGHT do
    state = state * 48271 % 2147483647
    cells[i] = state / 2147483647 < 0.45 and 1 or 0
  end
  for _ = 1, 8 do
    local grown = {}
    for i, cell in ipairs(cells) do
      local x, count = (i - 1) % WIDTH, -cell
      for j = x > 0 and i - 1 or i, x < WIDTH - 1 and i + 1 or i do
        count = count + (cells[j - WIDTH] or 0) + cells[j] + (cells[j + WIDTH] or 0)
      end
      grown[i] = count >= (cell == 1 and 3 or 5) and 1 or 0
    end
    cells = grown
  end
  return cells
end

local cave

support.on_each_backend("The example", function(gpu)
  local function picture_of(name, arguments, file)
    local picture
    support.in_folder({}, function(folder)
      local output, status = support.run_example(name, arguments, gpu.backend, folder)
      assert.equal(0, status, output)
      assert.matches("Wrote " .. file, output, 1, true)
      picture = gpu:load_image(folder .. "/" .. file)
    end)
    return picture
  end

  it("generate-cave matches plain Lua, cell for cell", function()
    cave = cave or plain_cave(7)
    local bytes, wrong = picture_of("generate-cave.lua", "7", "cave.png"):read(), 0
    assert.equal(4 * #cave, #bytes)
    for i, cell in ipairs(cave) do
      wrong = wrong + (bytes:byte(4 * i - 3) == 255 * cell and 0 or 1)
    end
    assert.equal(0, wrong)
  end)

  it("mandelbrot is black inside the set only", function()
    local picture = picture_of("mandelbrot.lua", "", "mandelbrot.png")
    assert.same({ 0, 0, 0, 1 }, { picture:get(800, 450) }) -- the main body
    assert.same({ 0, 0, 0, 1 }, { picture:get(487, 450) }) -- the disc around -1
    assert.is_true(select(3, picture:get(1100, 450)) > 0.1)
  end)

  it("reaction-diffusion spreads from its seeds", function()
    local function covered(steps)
      local bytes, count = picture_of("reaction-diffusion.lua", steps, "reaction-diffusion.png"):read(), 0
      for i = 1, #bytes, 4 do
        count = count + (bytes:byte(i) > 128 and 1 or 0)
      end
      return count / (#bytes / 4)
    end
    local start, later = covered("0"), covered("400")
    assert.is_true(0 < start and 1.5 * start < later and later < 0.5, start .. ", then " .. later)
  end)
end)

describe("An example given a wrong argument", function()
  for _, name in ipairs({ "generate-cave.lua", "mandelbrot.lua", "reaction-diffusion.lua" }) do
    it("shows its usage: " .. name, function()
      support.in_folder({}, function(folder)
        local output, status = support.run_example(name, "1.5", "cl", folder)
        assert.same({ "usage: " .. name, 2 }, { output:match("^%S+ %S+"), status })
      end)
    end)
  end
end)

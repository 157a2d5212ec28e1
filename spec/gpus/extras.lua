-- Builds the shipped kernels that the specs of the algorithms and the examples do not reach.
local display = require "spec.graphics.display"
local games = require "spec.love.games"
local support = require "spec.support"

local PRINT_ERRORS = "function love.errorhandler(message) print(message) end "
local QUIT_SOON = [[

local update_first, frames = love.update, 0
function love.update(seconds)
  local _ = update_first and update_first(seconds)
  frames = frames + 1
  if frames == 4 then
    print("four frames")
    love.event.quit()
  end
end
]]

local function each_path(pattern)
  local listing, status = support.shell("ls -d " .. pattern)
  assert(status == 0, listing)
  return listing:gmatch("[^\n]+")
end

support.on_each_backend("The kernels", function(gpu)
  it("of large fills and copies, indirect runs and trials of formats work", function()
    local source, target = gpu:buffer("int", 2 ^ 19), gpu:buffer("int", 2 ^ 19)
    source:fill(7)
    target:copy(source)
    local add = gpu:kernel(
      { "int[]" },
      "function(v) v[global_id(0)] = v[global_id(0)] + 1 end",
      { group_size = 1 }
    )
    add:run({ indirect = gpu:buffer("uint", { 2, 1, 1 }) }, { target })
    assert.same({ 8, 7, 7 }, { target:get(1), target:get(2), target:get(#target - 1) })
    assert.matches("rgba16f", table.concat(gpu:image_formats(), " "))
  end)

  for path in each_path("examples/kernels/*.lua examples/kernels/*." .. gpu.shading_language) do
    it("of " .. path .. " build", function()
      assert.is_true(#gpu:load(path).kernel_names > 0)
    end)
  end

  for path in each_path("examples/love/*") do
    it("of " .. path .. " run", function()
      games.with(support.quote(path .. "/."), false, function(command, game)
        support.write_file(
          game .. "/main.lua",
          PRINT_ERRORS .. support.read_file(game .. "/main.lua") .. QUIT_SOON
        )
        local output =
          support.shell(("COMPUTESHADER_DEVICE=%s %s %s"):format(gpu.backend, display.XVFB, command))
        assert.matches("four frames", output)
      end)
    end)
  end
end)

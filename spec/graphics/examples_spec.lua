local display = require "spec.graphics.display"
local support = require "spec.support"

local quote = support.quote

local function command(folder, backend, example, arguments)
  local format = "cd %s && COMPUTESHADER_DEVICE=%s timeout 200 %s %s %s"
  local script = quote(support.root .. "/examples/" .. example)
  return format:format(quote(folder), backend, support.interpreter, script, arguments)
end

local EDITOR = [[
  local function save(body)
    local file = assert(io.open(folder .. "/draft", "w"))
    file:write('return { "image", "float", "vec2" }, function(picture, time, mouse)\n', body, "\nend")
    file:close()
    assert(os.rename(folder .. "/draft", folder .. "/paint.lua"))
  end
  local function await_color(color)
    wait_for(function() return screenshot(title)(5, 7) == color end)
  end
  local function await_message(text)
    wait_for(function()
      local file = assert(io.open(folder .. "/log"))
      local log = file:read("*a")
      file:close()
      return log:find(text, 1, true)
    end)
    print(screenshot(title)(5, 7))
  end
]]

local GREEN = {
  cl = [[
    kernel void paint(write_only image2d_t picture) {
      write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), (float4)(0, 1, 0, 1));
    }
  ]],
  glsl = [[
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(rgba8) writeonly uniform image2D picture;
    uniform float time;
    void main() { imageStore(picture, ivec2(gl_GlobalInvocationID), vec4(0, 1 + time, 0, 1)); }
  ]],
}

describe("examples/live.lua", function()
  for _, backend in ipairs(support.BACKENDS) do
    it(
      "follows a file through its mistakes, with the last good picture, on " .. backend .. " #display",
      function()
        support.in_folder({ ["paint.lua"] = "return return", log = "" }, function(folder)
          local live = command(folder, backend, "live.lua", "paint.lua 2>log")
          local colors =
            display.beside(live, "paint.lua", ("local folder = %q"):format(folder) .. EDITOR .. [[
          await_message("paint.lua:1:")
          save("picture:set(global_id(0), global_id(1), vec3(1, 0, 0))")
          await_color("255,0,0")
          save("picture:set(global_id(0), global_id(1), colour)")
          await_message("colour")
          save("picture:set(global_id(0) + 1, global_id(1), 1)")
          await_message("kernel error")
          save("picture:set(global_id(0), global_id(1), vec3((mouse - 100) / 255, time))")
          await_color("200,100,255")
        ]])
          assert.equal("0,0,0\n255,0,0\n255,0,0\n", colors)
          local log = support.read_file(folder .. "/log")
          assert.equal(3, select(2, log:gsub(" error: ", "")), log)
          assert.matches("paint.lua works again\n$", log)
        end)
      end
    )
  end

  for language, source in pairs(GREEN) do
    it("opens the device that a ." .. language .. " file needs #display", function()
      local name = "paint." .. language
      support.in_folder({ [name] = source }, function(folder)
        local live = command(folder, language == "cl" and "gl" or "cl", "live.lua", name)
        local code = 'wait_for(function() return screenshot(title)(799, 599) == "0,255,0" end)'
        assert.equal("", display.beside(live, name, code))
      end)
    end)
  end

  it("runs its sample #display", function()
    local live = command(support.root, "gl", "live.lua", "examples/kernels/julia.lua")
    local code = 'wait_for(function() return screenshot(title)(0, 0) ~= "0,0,0" end)'
    assert.equal("", display.beside(live, "julia", code))
  end)

  it("runs a shader in Shadertoy's form #display", function()
    local live = command(support.root, "gl", "live.lua", "examples/kernels/ripples.glsl")
    local code = 'wait_for(function() return screenshot(title)(0, 0) ~= "0,0,0" end)'
    assert.equal("", display.beside(live, "ripples", code))
  end)

  it("says how to use it", function()
    local output, status = support.run_example("live.lua", "missing.lua", "cl", support.root)
    assert.equal(2, status)
    assert.matches("^usage: live.lua FILE", output)
  end)
end)

describe("examples/generate-cave.lua --show #display", function()
  for _, backend in ipairs(support.BACKENDS) do
    it("shows the cave that it wrote until Escape, on " .. backend, function()
      support.in_folder({}, function(folder)
        local cave = command(folder, backend, "generate-cave.lua", "3 --show")
        local output = display.beside(cave, "^Image", ("local folder = %q"):format(folder) .. [[
          local written = cs.open():load_image(folder .. "/cave.png")
          local bytes = written:read()
          wait_for(function()
            local color = screenshot(title)
            for i = 0, written.width * written.height - 1, 997 do
              local expected = table.concat({ bytes:byte(4 * i + 1, 4 * i + 3) }, ",")
              if color(i % written.width, math.floor(i / written.width)) ~= expected then
                return false
              end
            end
            return true
          end)
        ]])
        assert.matches("^Wrote cave.png", output)
      end)
    end)
  end
end)

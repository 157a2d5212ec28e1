-- Saving and loading PNG files. It leaves them in the build folder, for peers/opencv.py to start from.
local cs = require "computeshader"
local lang = require "computeshader.lang"
local measure = require "bench.measure"
local noise = require "computeshader.noise"

local global_id, vec3 = lang.global_id, lang.vec3
local gpu, folder = cs.open(arg[1]), os.getenv("BUILD_ROOT") or "build"

local paint = gpu:kernel({ "image" }, function(out)
  local x, y = global_id(0), global_id(1)
  local v = 0.5 + 0.5 * noise.fbm2(x / 200, y / 200)
  out:set(x, y, vec3(v, v * v, 1 - v))
end)

for _, case in ipairs({ { "rgba8", 2048 }, { "r16", 1001 }, { "rgba8", 256 } }) do
  local name = ("%d x %d %s"):format(case[2], case[2], case[1])
  local picture, path = gpu:image(case[1], { case[2], case[2] }), ("%s/bench %s.png"):format(folder, name)
  paint:run(picture, { picture })
  local saving = measure.median(function()
    picture:save(path)
  end)
  local loading = measure.median(function()
    gpu:load_image(path, { format = case[1] }):release()
  end)
  local file = assert(io.open(path, "rb"))
  measure.report("save a PNG of " .. name, saving * 1e3, "ms")
  measure.report("the PNG of " .. name, file:seek("end") / 1024, "KiB")
  measure.report("load a PNG of " .. name, loading * 1e3, "ms")
  file:close()
end

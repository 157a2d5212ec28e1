-- Blurs a PNG file, with a kernel in each device's own language.
-- Usage: blur.lua input.png output.png [radius]
local cs = require "computeshader"

local input, output, radius = arg[1], arg[2], tonumber(arg[3] or 4)
if not (output and radius and radius >= 0 and radius <= 1000) then
  io.stderr:write("usage: blur.lua input.png output.png [radius], with a radius from 0 to 1000 pixels\n")
  os.exit(2)
end

local gpu = cs.open()
local folder = arg[0]:match("^(.*/)") or ""
local blur = gpu:load(folder .. "kernels/blur." .. gpu.shading_language)

-- A Gaussian, out to three times its width.
local reach, weights = math.ceil(3 * radius), {}
for i = 0, reach do
  weights[i + 1] = i == 0 and 1 or math.exp(-0.5 * (i / radius) ^ 2)
end

local picture = gpu:load_image(input)
local size = { picture.width, picture.height }
local halfway = gpu:image("rgba32f", size)
local arguments = { weights = gpu:buffer("float", weights, { access = "read" }), reach = reach }

-- Across and then down gives the same as a square of weights, for far fewer reads.
arguments.source, arguments.target, arguments.direction = picture, halfway, { 1, 0 }
blur:run(size, arguments)
arguments.source, arguments.target, arguments.direction = halfway, picture, { 0, 1 }
blur:run(size, arguments)

picture:save(output)
print(picture:preview(60))
print(("Wrote %s, blurred on %s (%s)"):format(output, gpu.name, gpu.backend))

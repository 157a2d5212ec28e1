local results, blue, backend = ...
require "computeshader.algorithms" -- any module may come first
local compute = require "computeshader.love"

local gpu = compute.open(backend)
local picture = gpu:image("rgba8", { 2, 2 })
gpu:program(require("kernels").paint):run(picture, { picture = picture, blue = blue })
results:push(compute.to_image_data(picture))

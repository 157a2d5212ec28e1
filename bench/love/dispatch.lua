local now = require("bench.measure").now

local RUNS = 250

local dispatch = { ITEMS = 256 }

---@param gpu cs.Device
---@param y? cs.Buffer the one to write
---@return fun(): number round which gives the seconds of one dispatch
function dispatch.timer(gpu, y)
  local saxpy = gpu:load("bench/saxpy." .. gpu.shading_language):kernel()
  local x = gpu:buffer("float", dispatch.ITEMS)
  local arguments = { y = y or gpu:buffer("float", #x), x = x }
  return function()
    local start = now()
    for i = 1, RUNS do
      arguments.a = i
      saxpy:run(dispatch.ITEMS, arguments)
    end
    gpu:finish()
    return (now() - start) / RUNS
  end
end

return dispatch

-- Runs the checks in the file that the first argument names, and prints a line for each.
local compute = require "computeshader.love"

io.stdout:setvbuf("no") -- so that a crash shows how far it got

function love.errorhandler(message)
  print(debug.traceback(message))
  os.exit(1)
end

function love.load(arguments)
  local gpu = compute.open()
  local way = gpu.features.second_context and "from a second context"
    or gpu.features.zero_copy and "in place"
    or "by copying"
  print(("%s %s in %s %s"):format(gpu.backend, way, love.graphics.getRendererInfo()))
  for _, check in ipairs(require(arguments[1])) do
    local ok, problem = xpcall(check[2], debug.traceback, gpu)
    love.graphics.reset()
    print(ok and "ok: " .. check[1] or ("FAILED: %s: %s"):format(check[1], problem))
  end
  love.event.quit()
end

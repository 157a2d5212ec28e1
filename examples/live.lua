-- Runs a kernel file each frame, and reloads it when it is saved. Escape quits.
-- Usage: live.lua FILE, such as examples/kernels/julia.lua. It may also be a .cl or .glsl file.
--
-- The kernel runs once a pixel, and takes whichever of these it likes:
--   picture  the rgba8 image to write
--   time     a float, in seconds
--   mouse    a vec2, in pixels
local cs = require "computeshader"

local WIDTH, HEIGHT, RETRY_SECONDS = 800, 600, 0.25
local BACKENDS = { cl = "cl", glsl = "gl", comp = "gl" }

local path = arg[1]
if #arg ~= 1 or not io.open(path) then
  io.stderr:write("usage: live.lua FILE, where FILE is a kernel such as examples/kernels/julia.lua\n")
  os.exit(2)
end

local window = cs.window({ title = path, width = WIDTH, height = HEIGHT })
local gpu = cs.open(BACKENDS[path:match("%.(%w+)$")])

-- Frames go to a draft first, so that a kernel that fails halfway spoils nothing.
local shown, draft = gpu:image("rgba8", { WIDTH, HEIGHT }), gpu:image("rgba8", { WIDTH, HEIGHT })
local program, parameters, last_mistake

local function report(mistake)
  if mistake ~= last_mistake then
    io.stderr:write(mistake or path .. " works again", "\n")
    last_mistake = mistake
  end
end

local function draw_frame()
  local x, y = window:mouse()
  local offered, arguments = { picture = draft, time = window:time(), mouse = { x, y } }, {}
  for _, parameter in ipairs(parameters) do
    arguments[parameter.name] = offered[parameter.name]
  end
  draft:clear(0)
  program:run(draft, arguments)
  gpu:finish()
  shown, draft = draft, shown
end

-- A file that does not compile leaves the old code in use.
local function load_changes()
  local changed, mistake = true, nil
  if program then
    changed, mistake = program:reload()
  else
    program = gpu:load(path)
  end
  if mistake then
    report(mistake)
  elseif changed then
    local kernel = program:kernel()
    parameters = kernel.parameters
    kernel:release() -- or the file could not rename it
    draw_frame()
    report(nil)
  end
end

local function step()
  load_changes()
  if parameters then
    draw_frame()
  end
end

repeat
  local ok, mistake = pcall(step)
  if not ok then
    report(mistake)
    parameters = nil -- nothing runs until the next save
  end
  window:show(shown)
until not window:poll(parameters and 0 or RETRY_SECONDS) or window:pressed("escape")

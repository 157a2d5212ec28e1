-- Runs a kernel file each frame, and reloads it when it is saved. Escape quits.
-- Usage: live.lua FILE, such as examples/kernels/julia.lua. It may also be a .cl or .glsl file.
--
-- The kernel runs once a pixel, and takes whichever of these it likes:
--   picture  the rgba8 image to write
--   time     a float, in seconds
--   mouse    a vec2, in pixels
-- A .glsl file may instead have Shadertoy's mainImage, as examples/kernels/ripples.glsl does.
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

-- Shadertoy's mouse counts from the bottom. It has the last place of a drag, and the first, negated once it ends.
local drag, frame, last_time = { 0, 0, 0, 0 }, 0, 0

local function follow_drag(x, y, is_down)
  if is_down and drag[3] <= 0 then
    drag = { x, y, x, y }
  elseif is_down then
    drag = { x, y, drag[3], -math.abs(drag[4]) }
  else
    drag[3], drag[4] = -math.abs(drag[3]), -math.abs(drag[4])
  end
end

local function draw_frame()
  local time, x, y, is_down = window:time(), window:mouse()
  follow_drag(x, HEIGHT - y, is_down)
  local offered, arguments = { picture = draft, time = time, mouse = { x, y } }, {}
  offered.iPicture, offered.iMouse, offered.iFrame = draft, drag, frame
  offered.iTime, offered.iTimeDelta = time, time - last_time
  frame, last_time = frame + 1, time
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

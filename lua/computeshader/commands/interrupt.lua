-- Ctrl-C during a wait. The core has told the kernels' loops to stop, and each loop that does reports a fault.
local core = require "computeshader.core"
local reports = require "computeshader.commands.reports"

local interrupt = {}

-- Kernels that poll stop well within this time. Others go on, and their reports come at a later wait.
local STOP_SECONDS = 2

---@type table<cs.Device, true>
local devices = setmetatable({}, { __mode = "k" })

---@param gpu cs.Device
function interrupt.watch(gpu)
  devices[gpu] = true
end

---@param gpu cs.Device
---@param deadline number
local function raise_reports(gpu, deadline)
  pcall(reports.fetch_all, gpu) -- the interrupt must be raised even if the device is lost
  for _, readback in ipairs(reports.pending(gpu)) do
    core.event_wait(readback, deadline - core.now())
  end
  reports.deliver(gpu)
end

-- `message` is the interpreter's own "interrupted!". Without one, a wait that stopped no kernel goes on.
core.on_interrupt(function(message)
  local deadline = core.now() + STOP_SECONDS
  for gpu in pairs(devices) do
    if select(3, core.inspect(gpu)) then
      raise_reports(gpu, deadline)
    end
  end
  if message then
    error(message, 0)
  end
end)

return interrupt

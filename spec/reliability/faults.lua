-- Tells spec/doubles/faults.c how each call fails, and what it makes and frees. It is for a process of its own.
--
--   fails      how: with a null result, with a status as the result, or through glGetError
--   status_at  the argument that points at a status, from 1
--   makes      the argument that points at a new handle, or RESULT
--   retains    the argument that is a handle, of which it makes one more
--   frees      likewise, one fewer
--   names_at   the argument that points at GL names, which it makes or else frees
--   family     handles of one family are told apart by their values
local support = require "spec.support"

local faults = {}

local WITH_NULL, WITH_STATUS, WITH_GL_ERROR, REPORTS_GL_ERROR, WORKS_WITH_GL_ERROR = 1, 2, 3, 4, 5
local RESULT = -1
local HOST, OPENCL = 1, 2
local GL_FAMILIES =
  { Buffers = 3, Textures = 4, Samplers = 5, Queries = 6, Program = 7, Shader = 7, Sync = 8 }
-- stylua: ignore
local STATUS_AT = {
  clCreateContext = 6, clCreateCommandQueue = 4, clCreateBuffer = 5, clCreateSubBuffer = 5, clCreateImage = 6,
  clCreateSampler = 5, clCreateProgramWithSource = 5, clCreateProgramWithBinary = 7, clCreateKernel = 3,
  clCreateProgramWithBuiltInKernels = 5, clLinkProgram = 9, clCreateUserEvent = 2, clEnqueueMapBuffer = 10,
}
-- stylua: ignore
local EVENT_AT = {
  clEnqueueMarkerWithWaitList = 4, clEnqueueNDRangeKernel = 9, clEnqueueFillBuffer = 9, clEnqueueCopyBuffer = 9,
  clEnqueueReadBuffer = 9, clEnqueueWriteBuffer = 9, clEnqueueReadImage = 11, clEnqueueWriteImage = 11,
  clEnqueueCopyImage = 9, clEnqueueCopyImageToBuffer = 9, clEnqueueCopyBufferToImage = 9,
  clEnqueueBarrierWithWaitList = 4, clEnqueueFillImage = 8,
}

local function opencl_rule(name)
  if name:find("^clRelease") or name:find("^clRetain") then
    local is_counted = not name:find("Device")
    return is_counted
      and { family = OPENCL, frees = name:find("Release") and 1, retains = name:find("Retain") }
  elseif STATUS_AT[name] then
    local makes = not name:find("Map") and RESULT
    return { family = OPENCL, fails = WITH_NULL, status_at = STATUS_AT[name], makes = makes }
  elseif not (name:find("^clCreate") or name:find("Extension")) then
    return { family = OPENCL, fails = WITH_STATUS, makes = EVENT_AT[name] }
  end
end

local function opengl_rule(name)
  local verb, noun = name:match("^(%u%l+)(%a*)")
  local family, are_names = GL_FAMILIES[noun], noun:find("s$") and 2
  if name == "GetError" then
    return { fails = REPORTS_GL_ERROR }
  elseif verb == "Delete" then
    return family and { family = family, frees = 1, names_at = are_names }
  elseif verb == "Gen" or verb == "Create" or verb == "Fence" then
    return family and { family = family, fails = WITH_GL_ERROR, makes = RESULT, names_at = are_names }
  elseif verb == "Bind" or verb == "Use" or verb == "Active" then
    return { fails = WORKS_WITH_GL_ERROR } -- a binding has nothing to allocate, so it never keeps the old object
  elseif name ~= "ClearColor" then -- it takes floats
    return { fails = WITH_GL_ERROR }
  end
end

local function rule(name)
  if name == "malloc" or name == "calloc" or name == "strdup" or name == "realloc" then
    return { family = HOST, fails = WITH_NULL, makes = RESULT, frees = name == "realloc" and 1 }
  elseif name == "free" then
    return { family = HOST, frees = 1 }
  elseif name:find("^cl%u") then
    return opencl_rule(name)
  elseif name:find("^epoxy_gl%u") then
    return opengl_rule(name:sub(#"epoxy_gl" + 1))
  elseif name == "epoxy_eglCreateContext" then
    return { fails = WITH_NULL }
  end
end

local function entry(name)
  return assert(package.loadlib(support.double("faults"), "faults_" .. name))
end

faults.run, faults.live = entry("run"), entry("live")
faults.OUT_OF_MEMORY = { cl = -6, gl = 0x0505 }
faults.DEVICE_LOST = { cl = -36, gl = 0x0507 }
faults.INTERRUPT = 1

-- `only` is a set of the calls that may fail, if not all may.
function faults.hook(backend, only)
  local function chosen_rule(name)
    return (not only or only[name]) and rule(name)
  end
  for _, name in ipairs({ "core", backend, "png" }) do
    require("computeshader." .. name)
    local linked = support.is_windows and name == "gl" and support.epoxy_calls() or {}
    entry("hook")(
      package.searchpath("computeshader." .. name, package.cpath),
      chosen_rule,
      support.unpack(linked)
    )
  end
end

return faults

-- OpenGL takes the counts of an indirect run straight from a buffer, and hangs if they are too large. Reading them on
-- the host would stall, so a shader checks a copy of them, and the run takes that copy.
local build = require "computeshader.programs.build"
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local hidden = require "computeshader.data.hidden"
local kernels = require "computeshader.run.kernel"
local objects = require "computeshader.base.objects"
local reports = require "computeshader.commands.reports"
local source_text = require "computeshader.programs.text"

local SOURCE = [[
layout(local_size_x = 1) in;
buffer Counts { uint counts[3]; };
buffer REPORT { uint words[]; };
uniform uvec4 SIZE;
void main() {
  uvec3 given = uvec3(counts[0], counts[1], counts[2]);
  if (any(equal(given, uvec3(0u)))) {
    counts[0] = counts[1] = counts[2] = 0u;
  } else if (any(greaterThan(given, MOST_ALONG)) || given.x > MOST_IN_ALL / given.y / given.z) {
    counts[0] = counts[1] = counts[2] = 0u;
    if (atomicExchange(words[CLAIMED], 1u) != 0u) return;
    words[ORIGIN] = SIZE.w;
    words[VALUES] = given.x;
    words[VALUES + 1] = given.y;
    words[VALUES + 2] = given.z;
  }
}]]

local MOST_GROUPS, COUNT_BYTES = 2 ^ 31 - 1, 12

---@param gpu cs.Device
---@return cs.Kernel
local function make_check(gpu)
  local most, values = gpu.limits.group_count, hidden.FAULT.values
  local defines = {
    SIZE = hidden.SIZE,
    REPORT = hidden.REPORT,
    CLAIMED = hidden.CLAIMED,
    ORIGIN = hidden.FAULT.origin,
    VALUES = values,
    MOST_ALONG = ("uvec3(%du, %du, %du)"):format(most[1], most[2], most[3]),
    MOST_IN_ALL = ("%du"):format(MOST_GROUPS),
  }
  local source = SOURCE:gsub("%u[%u_]+%f[^%w_]", defines)
  local program = build(gpu, source_text.prepare(gpu, source, "indirect", "", source_text.settings(), error))
  local describe = program.describe
  local function fault(words, at)
    local format =
      "an indirect run of %.0f x %.0f x %.0f groups was skipped; the limit is {%s} along the axes, and %d in all"
    at = at + values
    return format:format(words[at], words[at + 1], words[at + 2], table.concat(most, ", "), MOST_GROUPS)
  end
  objects.adopt(program, {
    describe = function(...)
      local signature = describe(...)
      signature.reporter = reports.reporter(fault)
      return signature
    end,
  })
  return kernels.new(objects.own(gpu, program), "main")
end

---@param gpu cs.Device
---@return cs.Buffer
local function make_copy(gpu)
  return gpu:buffer("uint", 3)
end

---@param on cs.Queue
---@param counts cs.Buffer
---@return cs.Buffer copy which holds zeros if the counts are too large
local function check(on, counts)
  local gpu = on.device
  local copy = gpu:cached(make_copy) -- all queues are one stream, so they can share it
  errors.check(core.copy(on, { copy, 0, 0, 0, COUNT_BYTES, 1, 1 }, { counts, 0, 0, 0, COUNT_BYTES, 1, 1 }))
  gpu:cached(make_check):run(1, { copy }, { queue = on })
  return copy
end

---@param on cs.Queue
---@param counts cs.Buffer
---@return cs.Buffer
return function(on, counts)
  return on.device:batch(check, { queue = on }, counts)
end

-- OpenCL C: what goes around the user's text, and what its kernels declare.
local prototype = require "computeshader.sources.cl_prototype"
local tokens = require "computeshader.sources.tokens"

---@class cs.Language
local cl = {
  title = "OpenCL C",
  other_backend = "gl",
  layout_rules = "cl",
  options = "-cl-kernel-arg-info",
  has_own_macros = true,
  locations = { "cs_source:(%d+)" },
  raw_location = "^<kernel>:(%d+)",
  link_failures = { "Cannot find symbol", "Unresolved extern", "unimplemented function", "Symbols not found" },
  half_image_probe = "kernel void probe(write_only image2d_t a) { write_imagef(a, (int2)(0), (float4)(0.5f)); }",
}

function cl.is_foreign(unit, scanned)
  return unit.version or scanned.words.local_size_x and scanned.words.layout and scanned.bodies.main
end

function cl.assemble(unit, _, defines)
  unit.lines_before = 2 + select(2, defines:gsub("\n", ""))
  return '#line 1 "<defines>"\n'
    .. defines
    .. '#line 1 "cs_source"\n'
    .. table.concat(unit.lines, "\n")
    .. "\n"
end

function cl.condition_probe(condition)
  local kernel = "__attribute__((reqd_work_group_size(%d, 1, 1))) kernel void probe(int unused) {}"
  return ("#if %s\n%s\n#else\n%s\n#endif\n"):format(condition, kernel:format(2), kernel:format(1))
end

local CLASSES = { f = "float", h = "float", i = "int", ui = "uint" }

---An image's type says nothing of its pixels, but the calls that take it do.
---@param scanned cs.Scanner
---@param kernel_name string
---@param name string
---@return string?
local function image_class(scanned, kernel_name, name)
  local list, body, class = scanned.list, scanned.bodies[kernel_name] or { 1, 0 }, nil
  for i = body[1] + 2, body[2] do
    local used = list[i] == name
      and CLASSES[list[i - 2]:match("^read_image(%a+)$") or list[i - 2]:match("^write_image(%a+)$")]
    if used and class and used ~= class then
      return nil -- the kernel asks the image what it is
    end
    class = used or class
  end
  return class
end

local TESTS = { ["=="] = true, ["!="] = true, ["&&"] = true, ["||"] = true, ["?"] = true }

---Whether a kernel can do without a pointer: it tests it, hands it to a function of the source's, or never uses it.
---@param scanned cs.Scanner
---@param kernel_name string
---@param name string
---@return boolean
local function may_be_null(scanned, kernel_name, name)
  local list, body, callers, is_used = scanned.list, scanned.bodies[kernel_name], {}, false
  if not body then
    return false
  end
  for i = body[1], body[2] do
    local before, after = list[i - 1], list[i + 1]
    if list[i] == "(" then
      callers[#callers + 1] = before
    elseif list[i] == ")" then
      callers[#callers] = nil
    elseif list[i] == name then
      local caller, ends = callers[#callers], after == ")" or after == "," or after == ";"
      local is_handed = (before == "(" or before == ",") and (caller == "if" or scanned.bodies[caller])
      if TESTS[after] and before ~= "*" or ends and (is_handed or TESTS[before] or before == "!") then
        return true
      end
      is_used = true
    end
  end
  return not is_used
end

function cl.declare(name, slots, scanned)
  local declared = {}
  for index, slot in ipairs(slots) do
    declared[index] = {
      kind = slot.kind,
      name = slot.name,
      type = slot.type,
      data_type = scanned:resolve(tokens.split(slot.type)).type,
      reads = slot.reads,
      writes = slot.writes,
      is_constant = slot.is_constant,
      dimensions = slot.dimensions,
      may_be_null = slot.kind == "buffer" and may_be_null(scanned, name, slot.name) or nil,
      class = slot.kind == "image" and image_class(scanned, name, slot.name) or nil,
    }
  end
  return { name = name, slots = declared }
end

-- Drivers need not reflect what was linked, and NVIDIA's, when asked to reflect a kernel with no parameters,
-- makes code that it cannot assemble.
function cl.unreflected(scanned, is_unit)
  local list, is_needed = scanned.list, is_unit
  for _, kernel in ipairs(scanned.kernels) do
    is_needed = is_needed or list[kernel.at + (list[kernel.at + 1] == "void" and 2 or 1)] == ")"
  end
  local interfaces = {}
  for i, kernel in ipairs(is_needed and scanned.kernels or {}) do
    interfaces[i] = cl.declare(kernel.name, prototype(scanned, kernel.at), scanned)
  end
  return is_needed and interfaces or nil
end

return cl

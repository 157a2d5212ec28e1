-- A typed kernel as a whole program: its declarations, its helpers and its entry point.
local Writer = require "computeshader.compiler.emit.writer"
local errors = require "computeshader.base.errors"
local expressions = require "computeshader.compiler.emit.expressions"
local grids = require "computeshader.compiler.ir.position"
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local statements = require "computeshader.compiler.emit.statements"

local text = expressions.text
local PASSED_BY_HOST =
  { buffer = true, value = true, image = true, sampler = true, hidden = true, report = true }
---A fault record holds the origin, the site, the item's three ids, and then the site's values.
local FIRST_VALUE = 7

---@param values cs.Node[] vectors of three, or matrices with such columns
---@return cs.Kind, cs.Node[] vectors of four
local function padded(values)
  local list, kind = {}, nil
  for _, value in ipairs(values) do
    local is_matrix = value.type.kind == "matrix"
    for column = 1, is_matrix and value.type.count or 1 do
      local vector = not is_matrix and value or value[column] or ir.zero(value.type.element)
      local zero = ir.zero(vector.type.element)
      kind = kinds.vector(zero.type, 4)
      list[#list + 1] = ir.construct(kind, { vector[1] or zero, vector[2] or zero, vector[3] or zero, zero })
    end
  end
  return kind, list
end

local function table_declaration(w, resource, name)
  local element, values, parts, rows = resource.type.element, resource.parts, {}, {}
  if w.dialect.has_pointers and (element.kind == "matrix" and element.element or element).count == 3 then
    -- NVIDIA leaves out the padding of constant vectors of three, and then reads them as if it were there.
    w.name_of[resource] = ("((constant %s*)%s)"):format(w:type(element), name)
    element, values = padded(values)
  end
  for i, part in ipairs(values) do
    parts[#parts + 1] = w.dialect.has_pointers and part.type.element and expressions.braces(w, part)
      or text(w, part)
    if #parts == 12 or i == #values then
      rows[#rows + 1], parts = table.concat(parts, ", "), {}
    end
  end
  local declarator = w:declarator(element, ("%s[%d]"):format(name, #values), true)
  local qualifier = w.dialect.has_pointers and "constant" or "const"
  return ("%s %s = {\n  %s\n};"):format(qualifier, declarator, table.concat(rows, ",\n  "))
end

---@return string declaration as a parameter of an OpenCL function
local function opencl_parameter(w, resource)
  local name, kind = w.name_of[resource], resource.kind
  if kind == "buffer" or kind == "shared" then
    return expressions.space(resource) .. w:type(resource.type.element, true) .. "* " .. name
  elseif kind == "image" then
    return ("%s image%dd_t %s"):format(
      resource.is_stored and "write_only" or "read_only",
      resource.axes,
      name
    )
  end
  local special = ({ sampler = "sampler_t ", fault = "uint* ", report = "global uint* " })[kind]
  return special and special .. name or w:declarator(resource.type, name, true)
end

local function declare_opencl(w, resource, slots)
  if resource.kind == "table" then
    return table_declaration(w, resource, w.name_of[resource])
  elseif PASSED_BY_HOST[resource.kind] then
    slots[#slots + 1] = { resource = resource }
  end
  if resource.kind == "image" and resource.axes == 3 and resource.is_stored then
    return "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable"
  end
end

---GLSL's atomics work on floats only by extension, and then not all of them.
local function needs_bits(w, resource)
  local is_needed = false
  for action in pairs(resource.type.element == kinds.float and resource.atomics or {}) do
    local is_plain = action == "store" or action == "load" and resource.kind == "buffer"
    local is_extended = w.target.float_atomics and (action == "add" or action == "exchange")
    w.extensions.GL_NV_shader_atomic_float = is_extended or w.extensions.GL_NV_shader_atomic_float
    is_needed = is_needed or not (is_plain or is_extended)
  end
  return is_needed
end

local function binding(w, class)
  w.bindings[class] = (w.bindings[class] or -1) + 1
  return "binding = " .. w.bindings[class]
end

local function declare_glsl_buffer(w, resource, slots)
  local atomics, lines = resource.atomics or {}, {}
  local qualifiers = ((atomics.load or atomics.store) and "coherent volatile " or "")
    .. ((resource.is_stored or resource.kind == "report") and "" or "readonly ")
  local function block(element, name)
    local block_name = w.names:take(name, "cs_block_")
    slots[#slots + 1] = { resource = resource, name = block_name }
    lines[#lines + 1] = ("layout(std430, %s) %sbuffer %s { %s; };"):format(
      binding(w, "buffer"),
      qualifiers,
      block_name,
      w:declarator(element, name .. "[]")
    )
  end
  block(
    (resource.as_bits or resource.kind == "report") and kinds.uint or resource.type.element,
    w.name_of[resource]
  )
  resource.view_names = {}
  for width = 2, 4, 2 do
    if resource.views and resource.views[width] then
      resource.view_names[width] = w.names:take(resource.name .. "_by_" .. width)
      block(resource.views[width], resource.view_names[width])
    end
  end
  return table.concat(lines, "\n")
end

local function declare_glsl_image(w, resource, slots)
  local prefix, lines = ({ float = "", int = "i", uint = "u" })[resource.scalar.name], {}
  local function uniform(name, sampler)
    local class = resource.is_stored and "image" or "sampler"
    slots[#slots + 1] = { resource = resource, name = name, sampler = sampler }
    lines[#lines + 1] = ("layout(%s) %suniform %s%s%dD %s;"):format(
      binding(w, class),
      resource.is_stored and "writeonly " or "",
      prefix,
      class,
      resource.axes,
      name
    )
  end
  uniform(w.name_of[resource])
  resource.texture_names = {}
  for _, sampler in ipairs(resource.samplers) do
    resource.texture_names[sampler] = w.names:take(resource.name .. "_by_" .. sampler.name)
    uniform(resource.texture_names[sampler], sampler)
  end
  return table.concat(lines, "\n")
end

local function fault_declaration(w)
  local count = w.usage.fault_values + 1
  return ("uint cs_fault[%d] = { %s };"):format(count, ("0u"):rep(count, ", "))
end

local function shared_declaration(w, resource)
  local element = resource.as_bits and kinds.uint or resource.type.element
  return w:declarator(element, ("%s[%d]"):format(w.name_of[resource], resource.type.count), true)
end

local function declare_glsl(w, resource, slots)
  local name, kind = w.name_of[resource], resource.kind
  resource.as_bits = resource.atomics and needs_bits(w, resource)
  if kind == "buffer" or kind == "report" then
    return declare_glsl_buffer(w, resource, slots)
  elseif kind == "image" then
    return declare_glsl_image(w, resource, slots)
  elseif kind == "table" then
    return table_declaration(w, resource, name)
  elseif kind == "shared" then
    return "shared " .. shared_declaration(w, resource) .. ";"
  elseif kind == "fault" then
    return fault_declaration(w)
  elseif kind == "computed" then
    return w:declarator(resource.type, name) .. ";"
  end
  slots[#slots + 1] = { resource = resource, name = name }
  return "uniform " .. w:declarator(kind == "sampler" and kinds.bool or resource.type, name) .. ";"
end

local function open_function(w, result, name, parameters, user)
  local inline = ""
  for _, resource in ipairs(expressions.passed(w, user)) do
    parameters[#parameters + 1] = opencl_parameter(w, resource)
    -- PoCL gives each group its own shared array only in the kernel itself, not in a helper left as a call.
    inline = resource.kind == "shared" and "__attribute__((always_inline)) " or inline
  end
  local list = #parameters > 0 and table.concat(parameters, ", ") or "void"
  w:line("")
  return w:open(("%s%s%s %s(%s)"):format(w.dialect.function_prefix, inline, result, name, list))
end

local function write_helper(w, instance)
  local outer, parameters = w.names:mark(), {}
  for i, variable in ipairs(instance.parameters) do
    local name = w.names:take(variable.name)
    w.name_of[variable] = name
    parameters[i] = not variable.by_reference and w:declarator(variable.type, name)
      or w.dialect.has_pointers and w:type(variable.type) .. "* " .. name
      or (variable.is_written and "inout " or "") .. w:declarator(variable.type, name)
  end
  open_function(
    w,
    instance.result and w:type(instance.result) or "void",
    w.name_of[instance],
    parameters,
    instance
  )
  w.place = instance.place
  statements.body(w, instance.body)
  if instance.result and instance.body[#instance.body].op ~= "return" then
    w:line("return " .. text(w, ir.zero(instance.result)) .. ";") -- never reached, but compilers cannot tell
  end
  w:close(outer)
end

---Writes the function that hands an item's fault to the host.
---@return string call
local function write_finish(w)
  local usage, groups = w.usage, {}
  local mark = open_function(w, "void", "cs_report_fault", {}, usage.finish)
  w:line("if (" .. statements.atomic(w, "exchange", "cs_report[0]", "1u") .. " != 0u) return;")
  local record = { "cs_size.w", "cs_fault[0]" }
  for axis, id in ipairs(usage.grid.ids) do
    record[2 + axis] = text(w, ir.bits(ir.resource(id)))
  end
  for i = 1, usage.fault_values do
    record[#record + 1] = ("cs_fault[%d]"):format(i)
  end
  for i, value in ipairs(record) do
    w:line(("cs_report[%d] = %s;"):format(i + 1, value))
  end
  for _, site in ipairs(usage.sites) do
    local code = ""
    for i, value in ipairs(site.late or {}) do
      code = code
        .. (" cs_report[%d] = %s;"):format(
          FIRST_VALUE + #site.types - #site.late + i - 1,
          text(w, ir.bits(value))
        )
    end
    groups[#groups + 1] = not groups[code] and code ~= "" and code or nil
    groups[code] = groups[code] or {}
    table.insert(groups[code], ("case %du:"):format(site.number))
  end
  local inner = #groups > 0 and w:open("switch (cs_fault[0])")
  for _, code in ipairs(groups) do
    w:line(table.concat(groups[code], " ") .. code .. " break;")
  end
  if inner then
    w:close(inner)
  end
  w:close(mark)
  w.name_of[usage.finish], usage.finish.parameters = "cs_report_fault", {}
  return "if (cs_fault[0] != 0u) " .. text(w, { op = "call", instance = usage.finish }) .. ";"
end

local function open_kernel(w, kernel, slots)
  local size = table.concat(w.usage.grid.group_size, ", ")
  w:line("")
  if not w.dialect.has_pointers then
    w:line(
      ("layout(local_size_x = %s, local_size_y = %s, local_size_z = %s) in;"):format(
        size:match("(%d+), (%d+), (%d+)")
      )
    )
    return w:open("void main()")
  end
  local parameters = {}
  for i, slot in ipairs(slots) do
    parameters[i] = opencl_parameter(w, slot.resource)
  end
  w:line("__attribute__((reqd_work_group_size(" .. size .. ")))")
  local mark =
    w:open(("kernel void %s(\n    %s)"):format(w.name_of[kernel], table.concat(parameters, ",\n    ")))
  for _, resource in ipairs(w.usage.resources) do
    if resource.kind == "shared" then
      w:line("local " .. shared_declaration(w, resource) .. " __attribute__((aligned(16)));")
    elseif resource.kind == "fault" then
      w:line(fault_declaration(w))
    end
  end
  return mark
end

local function write_kernel(w, kernel, slots, whole_groups)
  local usage = w.usage
  local finish = usage.resources[usage.fault] and write_finish(w)
  local mark = open_kernel(w, kernel, slots)
  for _, id in ipairs(usage.grid.ids) do
    w:line((w.dialect.has_pointers and "int " or "") .. id.name .. " = " .. text(w, id.value) .. ";")
  end
  local outside = not whole_groups and grids.is_outside(usage.grid)
  if outside then
    -- A CPU runs a group as one loop. With no checks, it is three times as fast if it need not test each item.
    local edge = w.target.is_cpu and not usage.checks_items and grids.is_edge(usage.grid) or nil
    w:line("if (" .. text(w, ir.both(edge, outside) or outside) .. ") return;")
  end
  w.place = kernel.place
  statements.body(w, kernel.body, finish)
  if finish then
    w:line(finish)
  end
  w:close(mark)
end

local SIZE_FITS = "// A run that is larger than its buffers or images takes a second build, in which this is false.\n"
  .. "#define cs_size_fits %s"

---@class cs.Emitted
---@field source string
---@field source_for_any_size? string where `source` is right only for runs that meet the kernel's needs
---@field entry string
---@field slots { resource: cs.Resource, name?: string, sampler?: cs.Resource }[] by position, or by name in GLSL

---@param kernel cs.Function
---@param parameters cs.Resource[]
---@param usage cs.Usage
---@param target cs.Target
---@param whole_groups boolean
---@return cs.Emitted
return function(kernel, parameters, usage, target, whole_groups)
  local w, slots, declarations, ordered = Writer.new(target, usage), {}, {}, {}
  w.bindings = {}
  for _, list in ipairs({ parameters, usage.resources }) do
    for _, resource in ipairs(list) do
      if usage.resources[resource] and not w.name_of[resource] then
        w.name_of[resource], ordered[#ordered + 1] =
          resource.is_ours and resource.name or w.names:take(resource.name), resource
      end
    end
  end
  for _, resource in ipairs(ordered) do
    declarations[#declarations + 1] = (w.dialect.has_pointers and declare_opencl or declare_glsl)(
      w,
      resource,
      slots
    )
  end
  for _, instance in ipairs(usage.functions) do
    w.name_of[instance] = w.names:take(instance.name, "lua_")
    if instance ~= kernel then
      write_helper(w, instance)
    end
  end
  write_kernel(w, kernel, slots, whole_groups)
  local header = { not w.dialect.has_pointers and "#version 430" or nil }
  for _, extension in ipairs(errors.names(w.extensions)) do
    header[#header + 1] = "#extension " .. extension .. " : require"
  end
  local function source(size_fits)
    local parts = {}
    for _, part in ipairs({
      table.concat(header, "\n"),
      usage.needs[1] and SIZE_FITS:format(tostring(size_fits)) or "",
      table.concat(w.types, "\n\n"),
      table.concat(declarations, "\n"),
      table.concat(w.helpers, "\n\n"),
      table.concat(w.lines, "\n", 2),
    }) do
      parts[#parts + 1] = part ~= "" and part or nil
    end
    return table.concat(parts, "\n\n") .. "\n"
  end
  return {
    source = source(true),
    source_for_any_size = usage.needs[1] and source(false),
    entry = w.dialect.has_pointers and w.name_of[kernel] or "main",
    slots = slots,
  }
end

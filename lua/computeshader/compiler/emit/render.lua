-- The last pass: the tree as the text of a whole program. What differs between languages comes from a table.
local Writer = require "computeshader.compiler.emit.writer"
local errors = require "computeshader.base.errors"
local expressions = require "computeshader.compiler.emit.expressions"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local statements = require "computeshader.compiler.emit.statements"
local work_item = require "computeshader.compiler.ir.work_item"

---What the compiler must know of a C-like language. opencl.lua and glsl.lua each fill one in.
---@class cs.TargetLanguage
---@field title string its name in messages
---@field can_exchange fun(target: cs.Target, number: cs.KernelType, path: cs.Node[]): boolean? by an atomic, at those steps into an element
---@field has_narrow_types? boolean it has 8-bit and 16-bit numbers
---@field can_view_shared? boolean a shared array of numbers can be read as one of vectors
---@field has_relative_shuffles? boolean its shuffles up and down give the lane's own value past the ends
---@field overflow_is_undefined? boolean for signed integers
---@field is_accurate? boolean its specification bounds the errors of its functions, and its `fma` is fused
---@field has_constant_memory? boolean a constant array may be long, and hold infinities
---@field has_bulk_stores? boolean drivers set or copy a long array without a statement for each element
---@field round_to_even string
---@field most_blocks? integer how many buffers a kernel may have
---@field with_ptx? cs.TargetLanguage the same with NVIDIA's assembly
---@field header? string
---@field function_prefix string
---@field precise string the qualifier that keeps a variable's arithmetic as it is written
---@field long cs.KernelType holds 64 bits; see runtime/long.lua
---@field cast string the format of a cast to a scalar type, up to its opening parenthesis
---@field struct string the format of a struct's definition, with $1 for its name and $2 for its members
---@field stored_bool string the type of a boolean whose layout the host knows
---@field fault_parameter? string how a function gets the item's fault, where that is no global
---@field never_inlined? string a function's attribute
---@field shared_barrier string
---@field full_barrier string
---@field axes string[]
---@field words table<string, string> by intrinsic, with $1 for the first operand and $T for the result's type
---@field extensions table<string, string> that a word needs
---@field spell fun(w: cs.Writer, type: cs.KernelType): string the name of a type that is no struct
---@field forms table<string, fun(w: cs.Writer, node: cs.Node): any, integer?> for the nodes that differ
---@field element fun(w: cs.Writer, node: cs.Node, base: string, index: string): string
---@field initialiser fun(w: cs.Writer, node: cs.Node): string
---@field loop_hint? fun(loop: cs.Node): string a pragma; without one, loops are unrolled as text
---@field non_finite fun(w: cs.Writer, value: number): string
---@field declare fun(w: cs.Writer, resource: cs.Resource): string? at the top level; it adds to `w.slots`
---@field open_kernel fun(w: cs.Writer): integer, string the writer's mark, and the entry point's name

---@return cs.Node? condition under which an item has nothing to do
local function is_idle(unit)
  local outside = not unit.whole_groups and work_item.is_outside(unit.geometry) or nil
  local has_checks = false
  if not (outside and unit.target.is_cpu) then
    return outside
  end
  nodes.each(unit.body, function(node)
    has_checks = has_checks or node.op == "check"
  end)
  -- A CPU runs a group as one loop. With no checks, it is three times as fast if it need not test each item.
  return ir.both(not has_checks and work_item.is_edge(unit.geometry) or nil, outside)
end

---@param unit cs.Translation
return function(unit)
  local w, language, declarations = Writer.new(unit), unit.language, {}
  for _, resource in ipairs(unit.resources) do
    w.name_of[resource] = resource.is_ours and resource.name or w.names:take(resource.name)
  end
  for _, resource in ipairs(unit.resources) do
    declarations[#declarations + 1] = language.declare(w, resource)
  end
  local mark, entry = language.open_kernel(w)
  for _, id in ipairs(unit.geometry.ids) do
    w:line(("int %s = %s;"):format(id.name, expressions.text(w, id.value)))
  end
  local idle = is_idle(unit)
  if idle then
    w:line("if (" .. expressions.text(w, idle) .. ") return;")
  end
  statements.list(w, unit.body)
  w:close(mark)
  local header = { language.header }
  for _, extension in ipairs(errors.names(w.extensions)) do
    header[#header + 1] = "#extension " .. extension .. " : require"
  end
  local parts = {}
  for _, part in ipairs({
    table.concat(header, "\n"),
    table.concat(w.types, "\n\n"),
    table.concat(declarations, "\n"),
    table.concat(w.helpers, "\n\n"),
    table.concat(w.lines, "\n"),
  }) do
    parts[#parts + 1] = part ~= "" and part or nil
  end
  unit.source = table.concat(parts, "\n\n") .. "\n"
  unit.entry, unit.slots = entry, w.slots
end

-- Expressions as text. Each comes with its precedence, so that only the needed parentheses appear.
local ir = require "computeshader.compiler.ir.build"
local types = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local emit = {}

local int, uint, float = types.int, types.uint, types.float
local CHOICE, BITWISE, SUM, PREFIX, PRIMARY = 1, 4, 8, 10, 11
local PRECEDENCE = { ["||"] = 2, ["&&"] = 3, ["+"] = SUM, ["-"] = SUM, ["*"] = 9, ["/"] = 9, ["%"] = 9 }
for symbol in ("== != < <= > >="):gmatch("%S+") do
  PRECEDENCE[symbol] = 5
end
local MAY_OVERFLOW = { ["+"] = true, ["-"] = true, ["*"] = true, ["<<"] = true }
emit.PREFIX = PREFIX

local forms = {}

---@param w cs.Writer
---@param node cs.Node
---@param least? integer the precedence that it must have
---@return string text that may be assigned to, if the node is a place
function emit.place(w, node, least)
  local text, precedence = (forms[node.op] or w.language.forms[node.op])(w, node)
  return (precedence or PRIMARY) < (least or 0) and "(" .. text .. ")" or text
end
local place = emit.place

local LOAD = [[
// Mesa would move a plain read past a write to the same buffer under another name.
%s cs_load(%s) {
  precise %s = value;
  return kept;
}]]

---@param w cs.Writer
---@param node cs.Node
---@param least? integer
---@return string
function emit.text(w, node, least)
  local resource = w.target.is_mesa and node[1] and ir.root(node).resource
  if not (resource and resource.may_be_aliased) then
    return place(w, node, least)
  end
  local name = w:type(node.type)
  w:helper(
    "load " .. name,
    LOAD:format(name, w:declarator(node.type, "value"), w:declarator(node.type, "kept"))
  )
  return "cs_load(" .. place(w, node) .. ")"
end
local text = emit.text

---@param w cs.Writer
---@param node cs.Node
---@param first? integer
---@return string[]
function emit.operands(w, node, first)
  local list = {}
  for i = first or 1, #node do
    list[#list + 1] = text(w, node[i])
  end
  return list
end

---@param w cs.Writer
---@param name string
---@param values cs.Node[]
---@return string declaration with no qualifier
function emit.constant_array(w, name, values)
  local parts, rows = {}, {}
  for i, value in ipairs(values) do
    parts[#parts + 1] = w.language.initialiser(w, value)
    if #parts == 12 or i == #values then
      rows[#rows + 1], parts = table.concat(parts, ", "), {}
    end
  end
  local declarator = w:declarator(values[1].type, ("%s[%d]"):format(name, #values), true)
  return ("%s = {\n  %s\n};"):format(declarator, table.concat(rows, ",\n  "))
end

function forms.literal(w, node)
  local value, data_type = node.constant, node.type
  local result
  if data_type == types.bool then
    return tostring(value)
  elseif data_type ~= float then
    result = value == -2 ^ 31 and "(-2147483647 - 1)"
      or ("%.0f%s"):format(value, data_type == uint and "u" or "")
  elseif math.abs(value) < math.huge then
    result = words.float_text(value) .. "f"
  else
    result = w.language.non_finite(w, value)
  end
  return result, result:find("^%-") and PREFIX
end

function forms.variable(w, node)
  return w.name_of[node.variable]
end

function forms.resource(w, node)
  return w.name_of[node.resource]
end

function forms.id(w, node)
  if w.unit.is_out_of_line then
    return ("cs_%s_%d"):format(node.name, node.axis)
  end
  return w:word(node.name, { w.language.axes[node.axis] }), PREFIX
end

---A zero, spelled out as a constructor of zeros.
---@param w cs.Writer
---@param node cs.Node
---@return string?, integer?
function emit.zero(w, node)
  local data_type, parts = node.type, {}
  if not data_type.element and not data_type.fields then
    return "0"
  end
  for i, field in ipairs(data_type.fields or {}) do
    parts[i] = ir.zero(field.type)
  end
  for i = 1, data_type.kind == "vector" and 1 or data_type.count or 0 do
    parts[i] = parts[1] or ir.zero(data_type.element)
  end
  return w.language.forms.construct(w, ir.construct(data_type, parts))
end

function forms.field(w, node)
  return place(w, node[1], PRIMARY) .. "." .. w:field(node[1].type, node.name)
end

function forms.swizzle(w, node)
  local letters = {}
  for i, position in ipairs(node.positions) do
    letters[i] = ("xyzw"):sub(position, position)
  end
  return place(w, node[1], PRIMARY) .. "." .. table.concat(letters)
end

---@param w cs.Writer
---@param node cs.Node an index
---@return string element as it is stored
function emit.element(w, node)
  local object, index = node[1], "[" .. text(w, node[2]) .. "]"
  local owner = ir.root(object).resource
  if w.target.is_llvmpipe and not node[2].constant and (not owner or owner.kind == "table") then
    -- It would use a loop's counter after the next turn's value has replaced it, but not a number made from it.
    index = ("[min(%s, %du)]"):format(text(w, ir.bits(node[2])), object.type.count - 1)
  end
  return w.language.element(w, node, place(w, object, PRIMARY), index)
end

function forms.index(w, node)
  local element = emit.element(w, node)
  return node[1].resource and node[1].resource.as_bits and w:word("bits_float", { element }) or element
end

function forms.convert(w, node)
  if w:type(node.type) == w:type(node[1].type) then
    return text(w, node[1], PRIMARY)
  end
  return w.language.forms.cast(w, node)
end

local function may_overflow(node)
  return node.op == "binary" and MAY_OVERFLOW[node.symbol] and types.scalar(node.type) == int and not node.low
end

---Signed overflow is undefined in OpenCL C, so what may wrap is worked out unsigned.
local function unsigned(node)
  if not may_overflow(node) then
    return ir.bits(node)
  end
  local right = node.symbol == "<<" and node[2] or unsigned(node[2])
  return ir.binary(node.symbol, types.like(node.type, uint), unsigned(node[1]), right)
end

function forms.binary(w, node)
  if w.language.overflow_is_undefined and may_overflow(node) then
    return forms.convert(w, { type = node.type, unsigned(node) })
  end
  local precedence = PRECEDENCE[node.symbol] or BITWISE
  -- Readers and compilers alike want parentheses among comparisons and bitwise operators.
  local left = precedence == BITWISE and PREFIX
    or precedence == 5 and SUM
    or precedence == 2 and 3
    or precedence
  local right = math.max(left, precedence + 1)
  if precedence < BITWISE then
    left, right = node[1].symbol == node.symbol and precedence or 5, 5
  end
  return text(w, node[1], left) .. " " .. node.symbol .. " " .. text(w, node[2], right), precedence
end

function forms.unary(w, node)
  return node.symbol .. text(w, node[1], PRIMARY), PREFIX
end

function forms.select(w, node)
  return text(w, node[1], 2) .. " ? " .. text(w, node[2], 2) .. " : " .. text(w, node[3], CHOICE), CHOICE
end

function forms.intrinsic(w, node)
  local result = w:word(node.name, emit.operands(w, node), node.type)
  return result, result:find("^%(") and PREFIX or PRIMARY
end

---A check keeps the item's first fault by selecting, so that it adds no branch.
function forms.check(w, node)
  local count, operands = #node - 1, emit.operands(w, node)
  local name = "check" .. count
  if not w.has_helper[name] then
    local parameters, body = { "bool ok", "uint site" }, { "bool is_first = !ok && cs_fault[0] == 0u;" }
    for i = 0, count do
      parameters[i + 2] = i == 0 and "uint site" or "uint value" .. i
      body[i + 2] = ("cs_fault[%d] = is_first ? %s : cs_fault[%d];"):format(i, parameters[i + 2]:sub(6), i)
    end
    parameters[#parameters + 1] = w.language.fault_parameter
    local format = (w.unit.calls_checks and w.language.never_inlined or "")
      .. "bool cs_%s(%s) {\n  %s\n  return ok;\n}"
    w:helper(name, format:format(name, table.concat(parameters, ", "), table.concat(body, "\n  ")))
  end
  table.insert(operands, 2, w.unit.site_numbers[node.site] .. "u")
  operands[#operands + 1] = w.language.fault_parameter and "cs_fault" or nil
  return "cs_" .. name .. "(" .. table.concat(operands, ", ") .. ")"
end

return emit

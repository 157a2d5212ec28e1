-- Expressions as text. Each comes with its precedence, so that only the needed parentheses appear.
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local words = require "computeshader.lang.words"

local emit = {}

local int, uint, float = kinds.int, kinds.uint, kinds.float
local CHOICE, BITWISE, SUM, PREFIX, PRIMARY = 1, 4, 8, 10, 11
local PRECEDENCE = { ["||"] = 2, ["&&"] = 3, ["+"] = SUM, ["-"] = SUM, ["*"] = 9, ["/"] = 9, ["%"] = 9 }
for symbol in ("== != < <= > >="):gmatch("%S+") do
  PRECEDENCE[symbol] = 5
end
local MAY_OVERFLOW = { ["+"] = true, ["-"] = true, ["*"] = true, ["<<"] = true }
local SPACES = { buffer = "global ", shared = "local ", table = "constant " }

local forms = {}

---@param w cs.Writer
---@param node cs.Node
---@param least? integer the precedence that it must have
---@return string text that may be assigned to, if the node is a place
function emit.place(w, node, least)
  local text, precedence = forms[node.op](w, node)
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
  local resource = w.target.is_mesa and node[1] and (node.op == "wide" and node[1] or ir.root(node)).resource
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

---@param resource cs.Resource
---@return string qualifier of OpenCL's pointers into it
function emit.space(resource)
  return (SPACES[resource.kind] or "")
    .. (resource.kind == "buffer" and not resource.is_stored and "const " or "")
end

function forms.literal(w, node)
  local value, kind = node.constant, node.type
  local result
  if kind == kinds.bool then
    return tostring(value)
  elseif kind ~= float then
    result = value == -2 ^ 31 and "(-2147483647 - 1)" or ("%.0f%s"):format(value, kind == uint and "u" or "")
  elseif math.abs(value) < math.huge then
    result = words.float_text(value) .. "f"
  elseif w.dialect.has_pointers then
    -- NVIDIA's INFINITY and NAN are no constants, so a table could not hold them.
    result = ("(%d.0f / 0.0f)"):format(value ~= value and 0 or value > 0 and 1 or -1)
  else
    result = w:word("bits_float", { ("%.0fu"):format(words.float_bits(value)) })
  end
  return result, result:find("^%-") and PREFIX
end

function forms.variable(w, node)
  local name = w.name_of[node.variable]
  if node.variable.by_reference and w.dialect.has_pointers then
    return "*" .. name, PREFIX
  end
  return name
end

function forms.resource(w, node)
  return w.name_of[node.resource]
end

function forms.size_fits()
  return "cs_size_fits", PREFIX
end

function forms.id(w, node)
  return w:word(node.name, { w.dialect.axes[node.axis] }), PREFIX
end

---@param w cs.Writer
---@param node cs.Node a construct
---@return string initialiser for OpenCL C, which is constant where its parts are
function emit.braces(w, node)
  if node.op == "zero" and node.type.kind ~= "vector" then
    return "{ 0 }"
  elseif node.op ~= "construct" or node.type.kind == "vector" then
    return text(w, node)
  end
  local parts = {}
  for i, part in ipairs(node) do
    parts[i] = part.op == "zero" and text(w, part) or emit.braces(w, part)
    if w.target.ptx and part.type.kind == "vector" and part.type.count == 3 then
      -- A constant initialiser becomes a table, and NVIDIA lays out those of such vectors wrongly.
      parts[i] = ("(%s).xyz"):format(parts[i])
    end
  end
  return (node.type.fields and "{ %s }" or "{ { %s } }"):format(table.concat(parts, ", "))
end

function forms.construct(w, node)
  local name = w:type(node.type)
  if w.dialect.has_pointers and node.type.kind ~= "vector" then
    return "(" .. name .. ")" .. emit.braces(w, node), PREFIX
  end
  local parts = "(" .. table.concat(emit.operands(w, node), ", ") .. ")"
  return (w.dialect.has_pointers and "(" .. name .. ")" or name) .. parts,
    w.dialect.has_pointers and PREFIX or PRIMARY
end

function forms.zero(w, node)
  local kind, parts = node.type, {}
  if not kind.element and not kind.fields then
    return "0"
  elseif w.dialect.has_pointers and kind.kind ~= "vector" then
    return "(" .. w:type(kind) .. "){ 0 }", PREFIX
  end
  for i, field in ipairs(kind.fields or {}) do
    parts[i] = ir.zero(field.type)
  end
  for i = 1, kind.kind == "vector" and 1 or kind.count or 0 do
    parts[i] = parts[1] or ir.zero(kind.element)
  end
  return forms.construct(w, ir.construct(kind, parts))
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
  local base, is_bare = place(w, object, PRIMARY), object.resource and SPACES[object.resource.kind]
  if not w.dialect.has_pointers or is_bare then
    return base .. index
  elseif object.type.kind ~= "vector" then
    return (
      object.variable and object.variable.by_reference and w.name_of[object.variable] .. "->at"
      or base .. ".at"
    ) .. index
  end
  return ("((%s%s*)&%s)%s"):format(owner and emit.space(owner) or "", w:type(node.type), base, index)
end

function forms.index(w, node)
  local element = emit.element(w, node)
  return node[1].resource and node[1].resource.as_bits and w:word("bits_float", { element }) or element
end

function forms.wide(w, node)
  local resource, index = node[1].resource, text(w, node[2])
  if not w.dialect.has_pointers then
    return resource.view_names[node.type.count] .. "[" .. index .. "]"
  end
  return ("((%s%s*)%s)[%s]"):format(emit.space(resource), w:type(node.type), w.name_of[resource], index)
end

function forms.convert(w, node)
  local name, from = w:type(node.type), node[1].type
  if name == w:type(from) then
    return text(w, node[1], PRIMARY)
  elseif not w.dialect.has_pointers then
    return name .. "(" .. text(w, node[1]) .. ")"
  elseif node.type.kind ~= "vector" then
    return "(" .. name .. ")" .. text(w, node[1], PREFIX), PREFIX
  end
  local keeps_bits = kinds.is_integer(from.element) and kinds.is_integer(node.type.element)
  return (keeps_bits and "as_" or "convert_") .. name .. "(" .. text(w, node[1]) .. ")"
end

local function may_overflow(node)
  return node.op == "binary" and MAY_OVERFLOW[node.symbol] and kinds.scalar(node.type) == int and not node.low
end

---Signed overflow is undefined in OpenCL C, so what may wrap is worked out unsigned.
local function unsigned(node)
  if not may_overflow(node) then
    return ir.bits(node)
  end
  local right = node.symbol == "<<" and node[2] or unsigned(node[2])
  return ir.binary(node.symbol, kinds.like(node.type, uint), unsigned(node[1]), right)
end

function forms.binary(w, node)
  if w.dialect.has_pointers and may_overflow(node) then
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

---@param w cs.Writer
---@param user table a function, with the resources that it uses
---@return cs.Resource[] resources that it must be passed; in GLSL they are all global
function emit.passed(w, user)
  local list = {}
  for _, resource in ipairs(w.dialect.has_pointers and user.uses or {}) do
    list[#list + 1] = resource.kind ~= "table" and resource or nil
  end
  return list
end

function forms.call(w, node)
  local operands = emit.operands(w, node)
  for i, parameter in ipairs(node.instance.parameters) do
    if parameter.by_reference and w.dialect.has_pointers then
      operands[i] = operands[i]:match("^%*(.*)") or ("&" .. operands[i])
    end
  end
  for _, resource in ipairs(emit.passed(w, node.instance)) do
    operands[#operands + 1] = w.name_of[resource]
  end
  return w.name_of[node.instance] .. "(" .. table.concat(operands, ", ") .. ")"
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
    parameters[#parameters + 1] = w.dialect.has_pointers and "uint* cs_fault" or nil
    local format = "bool cs_%s(%s) {\n  %s\n  return ok;\n}"
    w:helper(name, format:format(name, table.concat(parameters, ", "), table.concat(body, "\n  ")))
  end
  table.insert(operands, 2, node.site.number .. "u")
  operands[#operands + 1] = w.dialect.has_pointers and "cs_fault" or nil
  return "cs_" .. name .. "(" .. table.concat(operands, ", ") .. ")"
end

local function size_of(w, image, name)
  return image.is_stored and "imageSize(" .. w.name_of[image] .. ")"
    or "textureSize(" .. (name or w.name_of[image]) .. ", 0)"
end

function forms.extent(w, node)
  local image = node[1].resource
  if w.dialect.has_pointers then
    return ("get_image_%s(%s)"):format(({ "width", "height", "depth" })[node.axis], w.name_of[image])
  end
  return size_of(w, image) .. "." .. w.dialect.axes[node.axis]
end

local function glsl_texel(w, node, image, position)
  local name = w.name_of[image]
  if node.action == "get" then
    return ("texelFetch(%s, %s, 0)"):format(name, position)
  elseif node.action == "set" then
    return ("imageStore(%s, %s, %s)"):format(name, position, text(w, node[3]))
  end
  -- A GLSL sampler has no mode for coordinates in pixels; the sampler's uniform says when to scale.
  local texture, vector = image.texture_names[node[3].resource], w:type(node[2].type)
  local scale = ("(%s ? %s(%s) : %s(1.0f))"):format(
    text(w, node[3]),
    vector,
    size_of(w, image, texture),
    vector
  )
  return ("textureLod(%s, %s / %s, 0.0f)"):format(texture, text(w, node[2], PREFIX), scale)
end

function forms.texel(w, node)
  local image, position = node[1].resource, text(w, node[2])
  if not w.dialect.has_pointers then
    return glsl_texel(w, node, image, position)
  elseif image.axes == 3 then
    position = ("(%s4)(%s, %s)"):format(
      node[2].type.element.name,
      position,
      text(w, ir.zero(node[2].type.element))
    )
  end
  local suffix, name = ({ float = "f", int = "i", uint = "ui" })[image.scalar.name], w.name_of[image]
  if node.action == "set" then
    return ("write_image%s(%s, %s, %s)"):format(suffix, name, position, text(w, node[3]))
  end
  return ("read_image%s(%s, %s%s)"):format(suffix, name, node[3] and text(w, node[3]) .. ", " or "", position)
end

return emit

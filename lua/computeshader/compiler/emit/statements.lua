-- Statements as lines of text.
local expressions = require "computeshader.compiler.emit.expressions"
local hidden = require "computeshader.data.hidden"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"

local emit = {}

local text, uint, float = expressions.text, types.uint, types.float
---OpenCL compilers allow 256 open brackets, and expressions need some.
local MAX_INDENT = 2 * 120

local forms = {}

---@param w cs.Writer
---@param list cs.Node[]
---@param first? integer
function emit.list(w, list, first)
  for i = first or 1, #list do
    (forms[list[i].op] or w.language.forms[list[i].op])(w, list[i])
  end
end
local statements = emit.list

local function open(w, head, node)
  w.place = node.place or w.place
  if #w.indent > MAX_INDENT then
    problem.throw(w.place, "the conditions and loops nest too deep; return early, or split the kernel")
  end
  return w:open(head)
end

function forms.block(w, node)
  local declares = false
  for _, statement in ipairs(node) do
    declares = declares or statement.op == "declare"
  end
  local mark = declares and open(w, "", node)
  statements(w, node)
  if mark then
    w:close(mark)
  end
end

function forms.declare(w, node)
  local variable, value = node.variable, node[1]
  if variable.type then
    value = value or ir.zero(variable.type)
    local initialiser = node.is_unset and "" or " = " .. w.language.initialiser(w, value)
    w.name_of[variable] = w.names:take(variable.name)
    local qualifier = node.is_precise and w.language.precise or ""
    w:line(qualifier .. w:declarator(variable.type, w.name_of[variable]) .. initialiser .. ";")
  end
end

function forms.assign(w, node)
  local place, value = node[1], node[2]
  if place.op == "index" and place[1].resource and place[1].resource.as_bits then
    return w:line(expressions.element(w, place) .. " = " .. text(w, ir.bits(value)) .. ";")
  end
  w:line(expressions.place(w, place) .. " = " .. text(w, value) .. ";")
end

function forms.evaluate(w, node)
  w:line(text(w, node[1]) .. ";")
end

forms["if"] = function(w, node)
  local mark = open(w, "if (" .. text(w, node[1]) .. ")", node)
  while true do
    statements(w, node[2])
    local rest = node[3]
    if #rest == 0 then
      break
    end
    w:close(mark)
    node = #rest == 1 and rest[1].op == "if" and rest[1] or { nil, rest, {} }
    w.lines[#w.lines] = nil
    w:open(node[1] and "} else if (" .. text(w, node[1]) .. ")" or "} else")
  end
  w:close(mark)
end

---llvmpipe goes on working out a loop's values for items that have left it. It keeps theirs only where the
---loop has a second way out, so there this condition, which is always true, gives it one.
local function always(w)
  return w.target.is_llvmpipe and hidden.SIZE .. ".w != 0u"
end

function forms.loop(w, node)
  local body = node[1]
  local test = not always(w) and body[1] or {}
  local is_while = test.op == "if" and #test[2] == 1 and test[2][1].op == "exit" and #test[3] == 0
  local mark =
    open(w, "while (" .. (is_while and text(w, ir.negate(test[1])) or always(w) or "true") .. ")", node)
  statements(w, body, is_while and 2 or 1)
  w:close(mark)
end

function forms.scope(w, node)
  local mark = open(w, "do", node)
  statements(w, node[1])
  w:close(mark, " while (false);")
end

---Writes a loop's body once for each value of its counter, which are texts.
local function write_out(w, node, values)
  local outer, start, lines = w.names:mark(), #w.lines, w.lines
  local name = w.names:take(node.variable.name)
  w.name_of[node.variable] = name
  local mark = open(w, "", node)
  local declaration = w.indent .. "int " .. name .. " = %s;"
  w:line("")
  statements(w, node[4])
  w:close(mark)
  w.names:release(outer)
  local count = #lines - start
  for turn, value in ipairs(values) do
    for i = 1, count do
      lines[start + (turn - 1) * count + i] = i == 2 and declaration:format(value) or lines[start + i]
    end
  end
end

---GLSL has no way to ask for unrolling.
local function unrolled(w, node)
  local values = {}
  if node.unroll == true then
    for value = node[1].constant, node[2].constant, node[3].constant do
      values[#values + 1] = text(w, ir.literal(value))
    end
    return values[1] and write_out(w, node, values)
  end
  local mark, rest = open(w, "", node), nodes.copy(node)
  local from = { name = node.variable.name .. "_from", type = types.int }
  forms.declare(w, { variable = from, node[1] })
  local name, last = w.name_of[from], text(w, node[2], expressions.PREFIX)
  local head = "for (; %s <= %s && uint(%s - %s) >= %du; %s += %d)"
  local inner = open(w, head:format(name, last, last, name, node.unroll - 1, name, node.unroll), node)
  for turn = 1, node.unroll do
    values[turn] = name .. " + " .. turn - 1
  end
  write_out(w, node, values)
  w:close(inner)
  rest[1], rest.unroll = { op = "variable", type = types.int, variable = from }, nil
  forms["for"](w, rest)
  w:close(mark)
end

forms["for"] = function(w, node)
  local is_plain = node[3].constant
    and ir.within(node[2], -ir.INT_MAX + math.abs(node[3].constant), ir.INT_MAX - math.abs(node[3].constant))
  is_plain = is_plain or node[3].constant == 1 and ir.within(node[2], -math.huge, ir.INT_MAX - 1)
  if node.unroll and node.unroll ~= 1 and is_plain and not w.language.loop_hint then
    return unrolled(w, node)
  end
  local first, last, step, outer = node[1], node[2], node[3], w.names:mark()
  local name, counter = w.names:take(node.variable.name), ir.variable(node.variable)
  w.name_of[node.variable] = name
  local step_low, step_high = ir.range(step)
  local function by_direction(upward, downward)
    local rises = ir.binary(">", types.bool, step, ir.literal(0))
    return step_low > 0 and upward or step_high < 0 and downward or ir.select(rises, upward, downward)
  end
  local function reaches(from)
    return text(
      w,
      by_direction(ir.binary("<=", types.bool, from, last), ir.binary(">=", types.bool, from, last))
    )
  end
  local advance = step.constant == 1 and name .. "++"
    or step.constant == -1 and name .. "--"
    or name .. " += " .. text(w, step)
  local start = "for (int " .. name .. " = " .. text(w, first) .. "; "
  if ir.within(last, -ir.INT_MAX - 1 - math.min(step_low, 0), ir.INT_MAX - math.max(step_high, 0)) then
    if node.unroll and w.language.loop_hint then
      w:line(w.language.loop_hint(node))
    end
    local mark = open(w, start .. reaches(counter) .. "; " .. advance .. ")", node)
    statements(w, node[4])
    w:close(mark)
  else
    -- A step past the limit might overflow, so the loop ends before it.
    local mark =
      open(w, "if (" .. reaches(first) .. ") " .. start .. (always(w) or "") .. "; " .. advance .. ")", node)
    statements(w, node[4])
    local function short(from, to, stride)
      return ir.binary("<", types.bool, ir.binary("-", uint, ir.bits(to), ir.bits(from)), stride)
    end
    local backward = step.constant and ir.literal(-step.constant, uint)
      or ir.binary("-", uint, ir.zero(uint), ir.bits(step))
    local is_last = math.abs(step.constant or 0) == 1 and ir.binary("==", types.bool, counter, last)
      or by_direction(short(counter, last, ir.bits(step)), short(last, counter, backward))
    w:line("if (" .. text(w, is_last) .. ") break;")
    w:close(mark)
  end
  w.names:release(outer)
end

function forms.exit(w)
  w:line("break;")
end

forms["return"] = function(w)
  w:line("return;")
end

function forms.barrier(w)
  w:line(w.unit.shares_buffers and w.language.full_barrier or w.language.shared_barrier)
end

---A float has no atomic of its own here, so its bits are exchanged until no other item has changed them.
local function retry(w, node, word)
  local combine = node.action == "add" and "%s + %s" or w:word("f" .. node.action, { "%s", "%s" })
  local wanted = w:word(
    "float_bits",
    { combine:format(w:word("bits_float", { "cs_expected" }, float), text(w, node[3], 10)) },
    uint
  )
  local mark = w:open("")
  w:line("uint cs_expected, cs_seen = " .. word .. ";")
  local inner = w:open("do")
  w:line("cs_expected = cs_seen;")
  w:line("cs_seen = " .. w:word("atomic_compare_exchange", { word, "cs_expected", wanted }) .. ";")
  w:close(inner, " while (cs_seen != cs_expected);")
  w:line(text(w, node.result) .. " = " .. w:word("bits_float", { "cs_seen" }, float) .. ";")
  w:close(mark)
end

---Writes an atomic that reads, changes and writes an element.
---@param w cs.Writer
---@param node cs.Node
---@param element string
---@param as_bits? boolean whether `element` is the bits of a float
function emit.atomic(w, node, element, as_bits)
  local action, operands = node.action, { element }
  if as_bits and (action == "add" or action == "min" or action == "max") then
    return retry(w, node, element)
  end
  for i = 3, #node do
    operands[i - 1] = text(w, as_bits and ir.bits(node[i]) or node[i])
  end
  local old = w:word("atomic_" .. action, operands)
  w:line(text(w, node.result) .. " = " .. (as_bits and w:word("bits_float", { old }, float) or old) .. ";")
end

return emit

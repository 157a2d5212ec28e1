-- Statements as lines of text.
local expressions = require "computeshader.compiler.emit.expressions"
local ir = require "computeshader.compiler.ir.nodes"
local kinds = require "computeshader.compiler.ir.types"
local problem = require "computeshader.compiler.problem"

local emit = {}

local text, int, uint, float = expressions.text, kinds.int, kinds.uint, kinds.float
---OpenCL compilers allow 256 open brackets, and expressions need some.
local MAX_INDENT = 2 * 120

local forms = {}

local function statements(w, block, first)
  for i = first or 1, #block do
    forms[block[i].op](w, block[i])
  end
end

local function open(w, head, node)
  w.place = node.place or w.place
  if #w.indent > MAX_INDENT then
    problem.throw(w.place, "the conditions and loops nest too deep; move some into a helper")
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
    local is_braced = w.dialect.has_pointers and (variable.type.fields or variable.type.element)
    local initialiser = (is_braced and expressions.braces or text)(w, value)
    w.name_of[variable] = w.names:take(variable.name)
    w:line(w:declarator(variable.type, w.name_of[variable]) .. " = " .. initialiser .. ";")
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
  return w.target.is_llvmpipe and "cs_size.w != 0u"
end

function forms.loop(w, node)
  local body = node[1]
  local test = not always(w) and body[1] or {}
  local is_while = test.op == "if" and #test[2] == 1 and test[2][1].op == "break" and #test[3] == 0
  local mark =
    open(w, "while (" .. (is_while and text(w, ir.negate(test[1])) or always(w) or "true") .. ")", node)
  statements(w, body, is_while and 2 or 1)
  w:close(mark)
end

function forms.once(w, node)
  local mark = open(w, "do", node)
  statements(w, node[1])
  w:close(mark, " while (false);")
end

forms["for"] = function(w, node)
  local first, last, step, outer = node[1], node[2], node[3], w.names:mark()
  local name, counter = w.names:take(node.variable.name), ir.variable(node.variable)
  w.name_of[node.variable] = name
  local step_low, step_high = ir.range(step)
  local function by_direction(upward, downward)
    local rises = ir.binary(">", kinds.bool, step, ir.literal(0))
    return step_low > 0 and upward or step_high < 0 and downward or ir.select(rises, upward, downward)
  end
  local function reaches(from)
    return text(
      w,
      by_direction(ir.binary("<=", kinds.bool, from, last), ir.binary(">=", kinds.bool, from, last))
    )
  end
  local advance = step.constant == 1 and name .. "++"
    or step.constant == -1 and name .. "--"
    or name .. " += " .. text(w, step)
  local start = "for (int " .. name .. " = " .. text(w, first) .. "; "
  if ir.within(last, -ir.INT_MAX - 1 - math.min(step_low, 0), ir.INT_MAX - math.max(step_high, 0)) then
    local mark = open(w, start .. reaches(counter) .. "; " .. advance .. ")", node)
    statements(w, node[4])
    w:close(mark)
  else
    -- A step past the limit might overflow, so the loop ends before it.
    local mark =
      open(w, "if (" .. reaches(first) .. ") " .. start .. (always(w) or "") .. "; " .. advance .. ")", node)
    statements(w, node[4])
    local function short(from, to, stride)
      return ir.binary("<", kinds.bool, ir.binary("-", uint, ir.bits(to), ir.bits(from)), stride)
    end
    local backward = step.constant and ir.literal(-step.constant, uint)
      or ir.binary("-", uint, ir.zero(uint), ir.bits(step))
    local is_last = math.abs(step.constant or 0) == 1 and ir.binary("==", kinds.bool, counter, last)
      or by_direction(short(counter, last, ir.bits(step)), short(last, counter, backward))
    w:line("if (" .. text(w, is_last) .. ") break;")
    w:close(mark)
  end
  w.names:release(outer)
end

forms["break"] = function(w)
  w:line("break;")
end

---Once llvmpipe has cut a loop short, it gives every later loop one turn.
local function probe(w, site)
  local mark = w:open("")
  w:line("uint cs_turns = 0u;")
  w:line("for (uint cs_turn = 0u; cs_turn < 2u + (cs_size.x >> 31); cs_turn++) cs_turns++;")
  w:line(("if (cs_turns < 2u) cs_fault[0] = cs_fault[0] == 0u ? %du : cs_fault[0];"):format(site.number))
  w:close(mark)
end

forms["return"] = function(w, node)
  if w.probe then
    probe(w, w.probe)
  end
  if w.finish then
    w:line(w.finish)
  end
  w:line(node[1] and "return " .. text(w, node[1]) .. ";" or "return;")
end

function forms.barrier(w)
  w:line(w.usage.shares_buffers and w.dialect.full_barrier or w.dialect.shared_barrier)
end

---@param w cs.Writer
---@param action string
---@param element string
---@param ... string
---@return string
function emit.atomic(w, action, element, ...)
  return w:word("atomic_" .. action, { (w.dialect.has_pointers and "&" or "") .. element, ... })
end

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
  w:line("cs_seen = " .. emit.atomic(w, "compare_exchange", word, "cs_expected", wanted) .. ";")
  w:close(inner, " while (cs_seen != cs_expected);")
  w:line(text(w, node.result) .. " = " .. w:word("bits_float", { "cs_seen" }, float) .. ";")
  w:close(mark)
end

---By OpenCL's rules a volatile access is a race. Only NVIDIA is known to keep one whole and uncached.
local function load_or_store_by_words(w, node, element)
  local kind, words = node[1].type.element, {}
  for i = 1, kind.count or 1 do
    local word = ("((volatile %suint*)&%s)[%d]"):format(expressions.space(node[1].resource), element, i - 1)
    if node.action == "store" then
      w:line(emit.atomic(w, "exchange", word, text(w, ir.bits(ir.component(node[3], i)))) .. ";")
    end
    words[i] = emit.atomic(w, "or", word, "0u")
  end
  if node.action == "load" then
    local bits = (kind.count and "(uint2)(%s)" or "%s"):format(table.concat(words, ", "))
    w:line(("%s = as_%s(%s);"):format(text(w, node.result), w:type(kind), bits))
  end
end

function forms.atomic(w, node)
  local resource, action, kind = node[1].resource, node.action, node[1].type.element
  local element, is_opencl = expressions.element(w, ir.element(node[1], node[2])), w.dialect.has_pointers
  if is_opencl and not w.target.ptx and (action == "load" or action == "store") then
    return load_or_store_by_words(w, node, element)
  end
  local is_native_add = action == "add" and w.target.ptx and resource.kind == "buffer"
  local as_bits = resource.as_bits or is_opencl and kind == float and not is_native_add
  local operands = {}
  local result
  for i = 3, #node do
    operands[i - 2] = text(w, as_bits and ir.bits(node[i]) or node[i])
  end
  if is_opencl and (as_bits or action == "load" or action == "store") then
    local word = kind.count and "ulong" or as_bits and "uint" or kind.name
    element = ("*(volatile %s%s*)&%s"):format(expressions.space(resource), word, element)
  end
  local is_pair = is_opencl and kind.count
  if action == "store" then
    return w:line(element .. " = " .. (is_pair and "as_ulong(%s)" or "%s"):format(operands[1]) .. ";")
  elseif action == "load" then
    -- GLSL has no volatile shared memory.
    local is_plain = is_opencl or resource.kind == "buffer" or kind.count
    result = is_pair and "as_uint2(" .. element .. ")"
      or is_plain and element
      or emit.atomic(w, "or", element, kind == int and "0" or "0u")
  elseif as_bits and (action == "add" or action == "min" or action == "max") then
    return retry(w, node, element)
  elseif kind == float and is_native_add then
    result = w:word("add_float", { "&" .. element, operands[1] })
  else
    result = emit.atomic(w, action, element, operands[1], operands[2])
  end
  w:line(
    text(w, node.result) .. " = " .. (as_bits and w:word("bits_float", { result }, float) or result) .. ";"
  )
end

function forms.print(w, node)
  local mark = w:open("")
  w:line("uint cs_at = 16u * (min(" .. emit.atomic(w, "add", "cs_report[1]", "1u") .. ", 1023u) + 1u);")
  local inner = w:open("if (cs_at < 16384u)")
  for i, value in ipairs({ "cs_size.w", node.site.number .. "u" }) do
    w:line(("cs_report[cs_at + %du] = %s;"):format(i - 1, value))
  end
  for i, value in ipairs(expressions.operands(w, node)) do
    w:line(("cs_report[cs_at + %du] = %s;"):format(i + 1, value))
  end
  w:close(inner)
  w:close(mark)
end

---@param w cs.Writer
---@param body cs.Node
---@param finish? string what the kernel does before it returns
function emit.body(w, body, finish)
  w.finish = finish
  for _, statement in ipairs(body) do
    w.probe = statement.probe
    forms[statement.op](w, statement)
    if statement.probe then
      probe(w, statement.probe)
    end
  end
  w.probe, w.finish = nil, nil
end

return emit

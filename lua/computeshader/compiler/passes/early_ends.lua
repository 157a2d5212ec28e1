-- Shows the optimiser how an item can end early: by `error`, or by leaving a loop after a fault.
-- An item cannot simply go to the end while its group has barriers ahead. It keeps the others company
-- there, and after an `error` it writes nothing more.
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

---@return table<cs.Node, true> errors those after which the item may still have to meet others
local function errors_ahead_of_barriers(body)
  local found, pending = {}, {}
  local function visit(node)
    if node.op == "error" then
      pending[#pending + 1] = node
    end
    local meets = node.needs ~= nil
    for i = 1, #node do
      meets = nodes.STATEMENTS[node[i].op] and visit(node[i]) or meets
    end
    -- The next turn of a loop comes after all of this one.
    if node.needs or meets and nodes.is_loop(node) then
      for i = #pending, 1, -1 do
        found[pending[i]], pending[i] = true, nil
      end
    end
    return meets
  end
  visit(body)
  return found
end

---@return cs.Node body whose writes happen only while the item has not ended
local function with_guarded_writes(body, has_ended)
  local function guarded(node)
    return ir.when(ir.negate(has_ended), node)
  end
  return nodes.rewrite(body, {
    assign = function(node)
      local resource = ir.root(node[1]).resource
      return resource and not resource.is_ours and guarded(node) or nil
    end,
    atomic = function(node)
      return node.action ~= "load" and guarded(node) or nil
    end,
    evaluate = function(node)
      return node[1].action == "set" and guarded(node) or nil
    end,
    print = guarded,
  })
end

---passes/runaway.lua puts a real test in the place of this one. Until then it keeps the optimiser from
---trusting, after the loop, in the condition that should have ended it.
local function with_way_out(loop)
  local leave = { op = "block", { op = "exit", label = loop.label } }
  local way_out =
    { op = "if", is_way_out = true, ir.intrinsic("is_leaving", types.bool), leave, { op = "block" } }
  loop = nodes.copy(loop)
  loop[1] = nodes.append(nodes.copy(loop[1]), { way_out })
  return loop
end

---@param unit cs.Translation
return function(unit)
  local waits = unit.synchronises and errors_ahead_of_barriers(unit.body) or {}
  local has_ended, label, has_exit = ir.variable({ name = "has_ended", type = types.bool }), {}, false
  local body = nodes.rewrite(unit.body, {
    error = function(node)
      local ending = waits[node] and ir.assign(has_ended, ir.literal(true)) or { op = "exit", label = label }
      has_exit = has_exit or not waits[node]
      return { op = "block", { op = "evaluate", node[1] }, ending }
    end,
  }, nodes.STATEMENTS)
  if next(waits) then
    local block = { op = "block", { op = "declare", variable = has_ended.variable } }
    body = nodes.append(block, with_guarded_writes(body, has_ended))
  end
  if unit.synchronises and (next(waits) or not unit.options.unchecked) then
    body = nodes.rewrite(body, { loop = with_way_out }, nodes.STATEMENTS)
  end
  unit.body = has_exit and { op = "block", { op = "scope", label = label, body } } or body
end

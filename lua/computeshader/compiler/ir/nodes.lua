-- Every kind of node in the typed tree, with its operands and fields, and the ways to walk a tree.
-- A kernel is one block, with its helpers inlined. An expression changes nothing but the record of faults.
-- A node may appear in several places, so passes make new nodes and leave the old ones as they are.
local set_of = require "computeshader.base.word_set"

local nodes = {}

---How widely a value is the same: in the whole group, within each sub-group, or for one item only.
nodes.GROUP, nodes.SUBGROUP, nodes.ITEM = 0, 1, 2

---A node's operands are its list entries. Which fields it must have depends on its `op`, as listed below.
---Those that only some ops have are marked `|any`, which spares the type checker a test for nil at each use.
---@class cs.Node
---@field [integer] cs.Node
---@field op string
---@field type any the cs.KernelType of an expression
---@field constant? any the number or boolean that an expression always has
---@field low? number the least that an integer can be
---@field high? number the most
---@field exact? boolean an int operation has Lua's 64-bit meaning, until passes/integers.lua
---@field is_float? boolean Lua has this int as a float, which does not wrap at 2^63
---@field may_be_negative? boolean this uint is a difference, or an int, that may have wrapped
---@field wraps? boolean only the low bits of this conversion's operand are asked for
---@field is_by_value? boolean this comparison is of a converted int with a float
---@field least number|any
---@field most number|any
---@field clamps_above? boolean a `whole` may pass the largest int, since a limit follows
---@field clamps_below? boolean
---@field is_precise? boolean of a `declare`
---@field level? integer how widely a value is the same, where its operands do not tell
---@field needs? { name: string, level: integer, place: cs.Place } who must reach a statement together
---@field tests_index? boolean on a comparison of an index with a length, which is meant to hold
---@field place? cs.Place
---@field height? integer a cache for `ir.height`
---@field variable cs.Variable|any
---@field resource cs.Resource|any
---@field symbol string|any
---@field name string|any
---@field axis integer|any from 1
---@field positions integer[]|any from 1
---@field action string|any
---@field site cs.Site|any
---@field label any
---@field most_turns? number of a loop, where its bounds do not tell
---@field result? cs.Node the variable that takes an atomic's old value
---@field path? table[] of an atomic: the fields and the component that lead from the element to its number
---@field is_opaque? boolean on a zero that drivers cannot see through
---@field size_axis? integer on the run's size along that axis
---@field inside? boolean|integer in the interior of a run, its outcome or the operand that it equals
---@field subtracts? cs.Node from that operand
---@field is_interior? boolean on the `if` that tests for the interior
---@field unroll? true|integer how many turns of a `for` to write out at a time, or all
---@field is_plain? boolean on a GPU's small `for` that counts up by one, has no exit, and writes only variables
---@field has_offset? boolean on an index that is a sum, whose second part the driver knows
---@field is_vector? boolean on a `for` over the lanes of a CPU's vector
--- The fields below are notes that typing keeps for itself. Passes do not read them.
---@field guard? cs.Node on a place in memory: it may be touched only where this is true
---@field optional cs.Optional|any on a value that may be nil
---@field check? cs.Node of an `optional`: it fails where the value is absent
---@field capture? cs.Capture how a `static` is read again
---@field closure? cs.Closure on a `static` for a function that the kernel makes
---@field conflict? string on a `static` that stands for values of no one type
---@field options cs.Node[]|any of a `choice`
---@field selector cs.Node|any the number of the option that it is
---@field cells table<any, cs.Cell>|any of a `table`
---@field metatable? cs.Node
---@field born integer|any when a table or a closure was made
---@field copies? table[] the elements of buffers that a table is a copy of
---@field constants? table the last constant array made of its entries
---@field is_shared? boolean the table may have another name that typing has lost track of
---@field host any the Lua value of a `static`
---@field keys any[]|any of its cells, in the order of their making
---@field as_float? cs.Node the same number as a float, where converting it would lose something
---@field number? number what Lua has, where `constant` is rounded or cannot hold it
---@field parts? cs.Node[] the components of a vector of integers, with all that is known of each
---@field as_integers? fun(c: cs.Context, wants_remainder?: boolean): cs.Node?, cs.Node? on a quotient of integers
---@field is_wrapped? boolean `int` or `uint` made it of an integer, so it may wrap again in 8 or 16 bits
---@field is_rounded? boolean this int is its `as_float`, which may be huge or NaN
---@field is_captured? boolean
---@field is_power_of_two? boolean
---@field is_element? boolean it was read from a buffer or an array
---@field is_pixel? boolean several names may take its channels
---@field unrolls? boolean it came from `unroll`

---@class cs.Optional
---@field is_present cs.Node
---@field value cs.Node which may be evaluated only where it is present
---@field absent? false|"either" what it is otherwise, if not nil
---@field check? cs.Node whose message says why it is absent
---@field may_be_missing? boolean it is the last of a function's results, and some paths return fewer

---@class cs.Variable
---@field name string
---@field type cs.KernelType?
---@field fixed? boolean nothing assigns to it after its declaration
---@field value? cs.Node its first value
---@field is_settled? boolean it is assigned only where paths meet, so it keeps its value wherever typing uses it
---@field [string] any notes that typing keeps for itself

---What lies outside the kernel's body.
---@class cs.Resource
---@field kind "buffer"|"value"|"image"|"sampler"|"shared"|"table"|"hidden"|"computed"|"private"
---@field name string
---@field type cs.KernelType
---@field is_ours? boolean the library added it, and its name is final
---@field [string] any what passes/usage.lua finds out about it

---A place in the source that can send a message to the host.
---@class cs.Site
---@field place cs.Place
---@field format string with a %s for each value, and then for each late one
---@field types cs.KernelType[] of those values
---@field late? cs.Node[] values that are the same for the whole run, and so are read only after a fault
---@field counts_from_zero? boolean its first two values are an index and a length

---In a list of operands, `?` marks one that may be absent, and `...` any number of them.
---@type table<string, { operands: string, fields: string? }>
nodes.EXPRESSIONS = {
  literal = { operands = "", fields = "constant" },
  zero = { operands = "" },
  variable = { operands = "", fields = "variable" },
  resource = { operands = "", fields = "resource" },
  -- One of the driver's own ids: `group_id`, `group_count` or `local_id`.
  id = { operands = "", fields = "name axis" },
  extent = { operands = "image", fields = "axis" },
  -- A vector, a matrix, an array or a struct. A vector of one number repeats it.
  construct = { operands = "parts..." },
  convert = { operands = "value" },
  -- An int of 64 bits, from its two words or from a uint's value. passes/integers.lua lowers these three.
  long = { operands = "low high?" },
  -- An int, or a fault where it is outside the bounds.
  fit = { operands = "value", fields = "least most" },
  -- The int that a whole float is, or a fault.
  whole = { operands = "value", fields = "most" },
  -- An operation on floats that GLSL must keep as it is written.
  precise = { operands = "operation" },
  -- These two have C's meaning, except that integers wrap unless they are `exact`.
  unary = { operands = "value", fields = "symbol" },
  binary = { operands = "left right", fields = "symbol" },
  -- Only the chosen operand is evaluated.
  select = { operands = "condition if_true if_false" },
  -- A word of the language, or a function of the runtime.
  intrinsic = { operands = "arguments...", fields = "name" },
  -- These four are places, and can be assigned to. An index counts from 0.
  field = { operands = "struct", fields = "name" },
  swizzle = { operands = "vector", fields = "positions" },
  index = { operands = "array index" },
  wide = { operands = "array index" },
  -- The actions are `get`, `sample` with a sampler, and `set` with a value.
  texel = { operands = "image coordinates argument?", fields = "action place" },
  -- Gives its condition. Where that is false it records the item's first fault, with these words as its values.
  check = { operands = "condition values...", fields = "site" },
  has_faulted = { operands = "" },
  -- An element where the condition holds, and otherwise zero. Its index is worked out in either case.
  guarded = { operands = "condition element" },
}

---@type table<string, { operands: string, fields: string? }>
nodes.STATEMENTS = {
  block = { operands = "statements..." },
  -- With no value, the variable starts as zero, unless the node `is_unset`.
  declare = { operands = "value?", fields = "variable" },
  assign = { operands = "target value" },
  guarded_assign = { operands = "condition element value" },
  evaluate = { operands = "value" },
  ["if"] = { operands = "condition then_block else_block" },
  -- These three run their body for ever, once for each int from first to last, and once.
  loop = { operands = "body", fields = "label" },
  ["for"] = { operands = "first last step body", fields = "label variable" },
  scope = { operands = "body", fields = "label" },
  -- Leaves the enclosing statement with that label: Lua's `break` and `return`.
  exit = { operands = "", fields = "label" },
  -- Ends the item. Only passes/exits.lua makes it.
  ["return"] = { operands = "" },
  barrier = { operands = "" },
  -- Does nothing, but the driver's compiler merges no code past it. Only passes/barrier_regions.lua makes it.
  landmark = { operands = "" },
  atomic = { operands = "array index values...", fields = "action" },
  -- Lua's `error`. Its check always fails.
  error = { operands = "check" },
  -- Reads the word by which the host asks runs to stop.
  read_stop = { operands = "", fields = "result" },
  print = { operands = "values...", fields = "site" },
}

---What exists only while a kernel is typed: typing/values.lua describes these.
nodes.COMPILE_TIME = {
  static = { operands = "" },
  table = { operands = "", fields = "cells keys born" },
  choice = { operands = "", fields = "options selector" },
  optional = { operands = "", fields = "optional" },
  -- Stands for any number of its type from `low` to `high`: the value of a counter, say.
  range = { operands = "" },
}

nodes.COMPARISONS = set_of "< <= > >= == !="
---The ops that pick a part of their first operand.
nodes.PARTS = set_of "index field swizzle wide"

local STATEMENTS = nodes.STATEMENTS

---@param node cs.Node
---@return boolean
function nodes.is_loop(node)
  return node.op == "loop" or node.op == "for"
end

---@param node cs.Node
---@return boolean
function nodes.is_check(node)
  return node.op == "check"
end

---Calls `visit` on a node and on all that lies below it, parents first.
---@param node cs.Node
---@param visit fun(node: cs.Node)
local function each(node, visit)
  visit(node)
  for i = 1, #node do
    local operand = node[i]
    if operand[1] then
      each(operand, visit)
    else
      visit(operand)
    end
  end
end
nodes.each = each

---The same, leaving out expressions, which are most of a tree.
---@param node cs.Node
---@param visit fun(statement: cs.Node)
function nodes.each_statement(node, visit)
  visit(node)
  for i = 1, #node do
    if STATEMENTS[node[i].op] then
      nodes.each_statement(node[i], visit)
    end
  end
end

---@param node cs.Node
---@return cs.Node copy with the same operands
function nodes.copy(node)
  -- With room for a usual node, since growing a table costs more than filling it.
  local copy = { node[1], node[2], op = nil, type = nil, low = nil, high = nil, variable = nil }
  for key, value in next, node do
    copy[key] = value
  end
  copy.height = nil
  return copy
end

---@param block any
---@param statements cs.Node[]
---@param first? integer
---@return cs.Node block with the statements from `first` on added to it
function nodes.append(block, statements, first)
  for i = first or 1, #statements do
    block[#block + 1] = statements[i]
  end
  return block
end

---@param node cs.Node
---@param change fun(operand: cs.Node, ...: any): cs.Node
---@param ... any
---@return cs.Node node with each operand changed; the same node if none was
function nodes.map(node, change, ...)
  local result = node
  for i = 1, #node do
    local operand = change(node[i], ...)
    if operand ~= node[i] then
      result = result == node and nodes.copy(node) or result
      result[i] = operand
    end
  end
  return result
end

---Rebuilds a tree from its leaves up.
---@param node cs.Node
---@param rules table<string, fun(node: cs.Node): cs.Node?> by `op`; a rule gives a replacement, or nothing
---@param within? table<string, any> the only ops to look at, such as `nodes.STATEMENTS`
---@return cs.Node
local function rewrite(node, rules, within)
  local result = node
  for i = 1, #node do
    local old = node[i]
    local new = (old[1] or rules[old.op]) and (not within or within[old.op]) and rewrite(old, rules, within)
    if new and new ~= old then
      result = result == node and nodes.copy(node) or result
      result[i] = new
    end
  end
  local rule = rules[node.op]
  return rule and rule(result) or result
end
nodes.rewrite = rewrite

return nodes

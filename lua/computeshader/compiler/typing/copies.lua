-- An element read from a buffer is a copy, where Lua would share it. A change to such a copy that goes nowhere
-- is surely a mistake, so each change must be stored, or for a parameter at least read.
local problem = require "computeshader.compiler.problem"

local copies = {}

---@param node cs.Node a table, or an array
---@return { copy: cs.Copy, part: any }[] copies that it is, or is a part of
local function copies_of(node)
  return (node.variable or node).copies or {}
end

---@param c cs.Context
---@param node cs.Node a table, or an array
---@param key? any
function copies.note_change(c, node, key)
  local owner = node.variable or node
  if owner.is_shared then
    local format = "this table may have another name that the kernel cannot follow, since it was made in a loop "
      .. "or a branch and then kept in two places; keep a copy(...) in one of them"
    c:fail(format)
  end
  -- In a loop, what comes earlier in the source also comes after the change.
  local loop = c:loop_inside(owner.born)
  for _, link in ipairs(copies_of(node)) do
    local change =
      { key = link.part or key or true, time = loop and loop.clock or c:tick(), place = c:place() }
    table.insert(link.copy.changes, change)
  end
end

---@param c cs.Context
---@param node cs.Node a table or an array that is stored in memory
function copies.note_store(c, node)
  for _, link in ipairs(copies_of(node)) do
    link.copy.used[link.part or true] = c:tick()
  end
end

---@param c cs.Context
---@param node cs.Node a table or an array, an entry of which is read
function copies.note_read(c, node)
  for _, link in ipairs(copies_of(node)) do
    if link.copy.origin.kind == "value" then
      link.copy.used[true] = c:tick()
    end
  end
end

---A change is also kept by storing one field: back where it came from, or in a new struct.
---@param c cs.Context
---@param name string
---@param value cs.Node
---@param origin? cs.Resource|cs.Variable
function copies.note_field_store(c, name, value, origin)
  for _, copy in ipairs(c.copies) do
    local cell = copy.changes[1] and copy.table.cells and copy.table.cells[name]
    if cell and (copy.origin == origin or not origin and cell.value == value) then
      copy.used[name] = c:tick()
    end
  end
end

---@param name string
---@param advice string
---@return string
function copies.message(name, advice)
  return ("'%s' is a copy, so this change is lost; %s"):format(name, advice)
end

---@param c cs.Context at the end of the kernel
function copies.verify(c)
  for _, copy in ipairs(c.copies) do
    for _, change in ipairs(copy.changes) do
      if change.time > math.max(copy.used[true] or 0, copy.used[change.key] or 0) then
        local advice = copy.origin.kind == "value" and "a kernel gives its results through buffers"
          or ("store it back, as in %s[i] = %s, or write copy(...) around it to say that it is meant"):format(
            copy.origin.name,
            copy.name
          )
        problem.throw(change.place, "%s", copies.message(copy.name, advice))
      end
    end
  end
end

return copies

-- Numbers the sites that can report, and adds the code that writes faults and prints to the report buffer.
-- A check only notes an item's first fault in private memory. The item hands it over once, at its end.
local hidden = require "computeshader.data.hidden"
local ir = require "computeshader.compiler.ir.build"
local nodes = require "computeshader.compiler.ir.nodes"
local types = require "computeshader.compiler.ir.types"

local uint, bool = types.uint, types.bool

local word = ir.word

local function origin(unit)
  return ir.swizzle(ir.resource(unit.geometry.size), { 4 })
end

---@return cs.Node block that applies the atomic action to a word of the report
---@return cs.Node old its value before
local function atomically(report, action, index)
  local old = ir.variable({ name = "old", type = uint })
  local atomic = { op = "atomic", action = action, result = old, report, word(index), word(1) }
  return { op = "block", { op = "declare", variable = old.variable }, atomic }, old
end

---On OpenGL the report lies in the host's memory, where a GPU's atomics take a microsecond each, one after
---another. Reads are far quicker, so there an item looks first.
---@return cs.Node block that runs the block, or may skip it if that word of the report has reached the limit
local function unless_reached(unit, report, index, limit, block)
  if not unit.target.reports_to_host then
    return block
  end
  local seen = ir.variable({ name = "seen", type = uint })
  return {
    op = "block",
    { op = "declare", variable = seen.variable },
    { op = "atomic", action = "load", result = seen, report, word(index) },
    ir.when(ir.binary("<", bool, seen, word(limit)), block),
  }
end

local function print_record(unit, report, node)
  local block, begun = atomically(report, "add", hidden.PRINTS)
  local first = ir.binary("*", uint, ir.binary("+", uint, begun, word(1)), word(hidden.RECORD_WORDS))
  local stores = { op = "block" }
  local function store(offset, value)
    stores[#stores + 1] = ir.assign(ir.element(report, ir.binary("+", uint, first, word(offset))), value)
  end
  store(hidden.PRINT.origin, origin(unit))
  store(hidden.PRINT.site, word(unit.site_numbers[node.site]))
  for i, value in ipairs(node) do
    store(hidden.PRINT.values + i - 1, value)
  end
  block[#block + 1] = ir.when(ir.binary("<", bool, begun, word(hidden.RECORDS - 1)), stores)
  return unless_reached(unit, report, hidden.PRINTS, hidden.MOST_COUNTED, block)
end

---@return string key that is the same for sites whose late values are the same, and lie at the same offsets
local function late_key(site)
  local parts = { tostring(#site.types) }
  for _, value in ipairs(site.late or {}) do
    nodes.each(value, function(node)
      local owner = node.resource or node.variable
      parts[#parts + 1] = owner and "@" .. types.serial(owner) or node.constant or node.axis or node.op
    end)
  end
  return table.concat(parts, " ")
end

---Sites with the same late values get neighbouring numbers, so that one comparison finds them all.
---@return cs.Site[][] groups
---@return integer? most the most values that a check keeps; nil if there is no check
local function number_sites(unit)
  local groups, seen, most = {}, {}, nil
  nodes.each(unit.body, function(node)
    local site = node.site
    if site and not seen[site] then
      local key = late_key(site)
      if not seen[key] then
        groups[#groups + 1] = {}
        seen[key] = groups[#groups]
      end
      seen[site] = true
      table.insert(seen[key], site)
      unit.prints = unit.prints or node.op == "print" or nil
      most = node.op == "check" and math.max(most or 0, #node - 1) or most
    end
  end)
  unit.sites, unit.site_numbers = {}, {}
  for _, group in ipairs(groups) do
    for _, site in ipairs(group) do
      unit.sites[#unit.sites + 1], unit.site_numbers[site] = site, #unit.sites + 1
    end
  end
  return groups, most
end

local function has_faulted(unit)
  return ir.binary("!=", bool, ir.element(ir.resource(unit.fault), word(0)), word(0))
end

---@return cs.Node statement by which the first item to fault writes its fault to the report
local function fault_record(unit, report, groups)
  local fault, layout, stores = ir.resource(unit.fault), hidden.FAULT, { op = "block" }
  local site = ir.element(fault, word(0))
  local function store(block, offset, value)
    block[#block + 1] = ir.assign(ir.element(report, word(offset)), ir.bits(value))
  end
  store(stores, layout.origin, origin(unit))
  store(stores, layout.site, site)
  for axis, id in ipairs(unit.geometry.ids) do
    store(stores, layout.item + axis - 1, ir.resource(id))
  end
  for i = 1, fault.type.count - 1 do
    store(stores, layout.values + i - 1, ir.element(fault, word(i)))
  end
  for _, group in ipairs(groups) do
    local late, block = group[1].late or {}, { op = "block" }
    for i, value in ipairs(late) do
      store(block, layout.values + #group[1].types - #late + i - 1, value)
    end
    local offset = ir.binary("-", uint, site, word(unit.site_numbers[group[1]]))
    stores[#stores + 1] = late[1] and ir.when(ir.binary("<", bool, offset, word(#group)), block)
  end
  local block, claimed = atomically(report, "exchange", hidden.CLAIMED)
  block[#block + 1] = ir.when(ir.binary("==", bool, claimed, word(0)), stores)
  return ir.when(has_faulted(unit), unless_reached(unit, report, hidden.CLAIMED, 1, block))
end

---@param unit cs.Translation
return function(unit)
  local groups, most = number_sites(unit)
  local report =
    ir.resource({ kind = "buffer", name = hidden.REPORT, is_ours = true, type = types.array(uint) })
  unit.fault = most
    and { kind = "private", name = "cs_fault", is_ours = true, type = types.array(uint, most + 1) }
  if unit.prints or unit.polls then
    unit.body = nodes.rewrite(unit.body, {
      print = function(node)
        return print_record(unit, report, node)
      end,
      has_faulted = function()
        return has_faulted(unit)
      end,
      read_stop = function(node)
        return {
          op = "atomic",
          action = "load",
          is_volatile = true,
          result = node.result,
          report,
          word(hidden.STOP),
        }
      end,
    })
  end
  if most then
    unit.body = nodes.append(nodes.copy(unit.body), { fault_record(unit, report, groups) })
  end
end

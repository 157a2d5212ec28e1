-- GLSL has no 8-bit or 16-bit numbers. There a variable of such a type is an int or a float that is kept in the
-- type's range, and a buffer that holds any is an array of words, which are taken apart and put together here.
-- So is a buffer or a shared array in which an atomic must reach some other number that GLSL's atomics do not take.
local data_types = require "computeshader.data.types"
local ir = require "computeshader.compiler.ir.build"
local layouts = require "computeshader.data.layouts"
local nodes = require "computeshader.compiler.ir.nodes"
local problem = require "computeshader.compiler.problem"
local trees = require "computeshader.compiler.ir.trees"
local types = require "computeshader.compiler.ir.types"

local int, uint, bool = types.int, types.uint, types.bool
local intrinsic, literal = ir.intrinsic, ir.literal
local MOST_PARTS = 4096

---The types of GL_NV_gpu_shader5, in which a buffer of scalars needs no atomics.
local NATIVE = {}
for name, spelled in pairs({
  int8 = "int8_t",
  uint8 = "uint8_t",
  int16 = "int16_t",
  uint16 = "uint16_t",
  half = "uint16_t",
}) do
  NATIVE[name] = data_types.new({ kind = "scalar", name = spelled })
end

local word = ir.word

local function apply(symbol, a, b)
  if b.constant == 0 then
    return a
  end
  return a.constant == 0 and (symbol == "+" or symbol == "|") and b or ir.binary(symbol, uint, a, b)
end

local function cast(node, data_type)
  return { op = "convert", type = data_type, node }
end

---@param bits cs.Node a uint, or a vector of them
---@param shift cs.Node the number's lowest bit in them
---@return cs.Node number of that type
local function unpack_number(bits, shift, data_type)
  local scalar = data_type.element or data_type
  if not NATIVE[scalar.name] then
    return ir.from_bits(bits, data_type)
  end
  local source = scalar.name:find("^int") and ir.convert(bits, types.like(bits.type, int)) or bits
  local field = intrinsic("bit_field", source.type, source, ir.convert(shift, int), literal(8 * scalar.size))
  return scalar.name == "half" and intrinsic("unpack_half", data_type, field) or cast(field, data_type)
end

---@return cs.Node bits a uint, with zeros above the number
local function pack_number(value)
  local data_type = value.type
  if data_type.name == "half" then
    return intrinsic("pack_half", uint, value)
  end
  return NATIVE[data_type.name] and apply("&", cast(value, uint), word(2 ^ (8 * data_type.size) - 1))
    or ir.bits(value)
end

---Where a place lies in its buffer: at `offset` bytes, and `step` more for each unit of each term's `index`.
---@class cs.Address
---@field layout cs.Layout
---@field offset integer
---@field terms { index: cs.Node, step: integer }[]
---@field positions? integer[] of the components that it takes, if it is a swizzle of several

---@param resource cs.Resource a buffer or a shared array
---@return cs.Layout
local function layout_of(resource)
  return layouts.of(resource.declared or resource.type, "std430")
end

---@param place cs.Node
---@param lower fun(node: cs.Node): cs.Node
---@return cs.Address
local function address_of(place, lower)
  if place.op == "resource" then
    return { layout = layout_of(place.resource), offset = 0, terms = {} }
  end
  local address = address_of(place[1], lower)
  local outer = address.layout
  if place.op == "field" then
    for i, field in ipairs(outer.type.fields) do
      if field.name == place.name then
        address.layout, address.offset = outer.fields[i].layout, address.offset + outer.fields[i].offset
      end
    end
  elseif place.op == "swizzle" and place.positions[2] then
    address.positions = place.positions
  elseif place.op == "swizzle" then
    address.layout, address.offset = outer.element, address.offset + (place.positions[1] - 1) * outer.step
  else
    local element = outer.element --[[@as cs.Layout]]
    address.layout = place.op == "wide" and layouts.of(place.type, "std430") or element
    table.insert(
      address.terms,
      { index = ir.bits(lower(place[2])), step = place.op == "wide" and address.layout.size or outer.step }
    )
  end
  return address
end

---@return integer unit 1, 2 or 4: the terms move the address by multiples of so many bytes
local function unit_of(address)
  local unit = 4
  for _, term in ipairs(address.terms) do
    while term.step % unit ~= 0 do
      unit = math.floor(unit / 2)
    end
  end
  return unit
end

---@return cs.Node index of the word that holds the byte at `offset`
---@return cs.Node shift the lowest bit of that byte in it
local function locate(address, offset)
  local unit = unit_of(address)
  local units = word(math.floor(offset / unit))
  for _, term in ipairs(address.terms) do
    units =
      apply("+", term.step == unit and term.index or apply("*", term.index, word(term.step / unit)), units)
  end
  local within = word(offset % unit * 8)
  if unit == 4 then
    return units, within
  end
  local shift = apply("*", apply("&", units, word(4 / unit - 1)), word(8 * unit))
  return apply(">>", units, word(unit == 1 and 2 or 1)), apply("+", shift, within)
end

---Calls `visit` on each part one level below a value, with the node that takes that part from `value`.
local function each_part(layout, positions, value, visit)
  local data_type = value.type
  for i, field in ipairs(data_type.fields or {}) do
    visit(layout.fields[i].layout, layout.fields[i].offset, ir.field(value, field))
  end
  for i = 1, data_type.count or 0 do
    local part = data_type.kind == "vector" and ir.swizzle(value, { i }) or ir.element(value, literal(i - 1))
    visit(layout.element, ((positions and positions[i] or i) - 1) * layout.step, part)
  end
end

local function words_of(resource)
  return { op = "resource", type = types.array(resource.stored_as), resource = resource }
end

local function load(place, address)
  local words = words_of(ir.root(place).resource)
  local function read(layout, positions, offset, shape)
    if shape.type.kind == "scalar" then
      local index, shift = locate(address, offset)
      return unpack_number(ir.element(words, index), shift, shape.type)
    end
    local parts = {}
    each_part(layout, positions, shape, function(inner, at, part)
      parts[#parts + 1] = read(inner, nil, offset + at, part)
    end)
    return ir.construct(shape.type, parts)
  end
  return read(address.layout, address.positions, address.offset, place)
end

---Other items may be writing the rest of the word, so the bits are cleared and set by atomics. If two write the
---same bits at once, the later one sees a mixture of their values, and writes again.
local function store_part_of_word(words, index, mask, bits)
  local block, label = { op = "block" }, {}
  index, mask, bits =
    trees.pin(block, "word", index), trees.pin(block, "mask", mask), trees.pin(block, "bits", bits)
  local old = ir.variable({ name = "old", type = uint })
  local kept = apply("|", { op = "unary", symbol = "~", type = uint, mask }, bits)
  local is_written = ir.binary("==", bool, apply("&", apply("|", old, bits), mask), bits)
  local body = {
    op = "block",
    { op = "declare", variable = old.variable },
    { op = "atomic", action = "and", result = old, words, index, kept },
    { op = "atomic", action = "or", result = old, words, index, bits },
    ir.when(is_written, { op = "exit", label = label }),
  }
  block[#block + 1] = { op = "loop", label = label, body }
  return block
end

local function store(place, address, value)
  local block, words, unit, pieces = { op = "block" }, words_of(ir.root(place).resource), unit_of(address), {}
  for _, term in ipairs(address.terms) do
    term.index = trees.pin(block, "index", term.index)
  end
  -- The numbers that share a word whatever the indices are go into it together.
  local function gather(layout, offset, part, positions)
    if part.type.kind ~= "scalar" then
      return each_part(layout, positions, part, function(inner, at, inner_part)
        gather(inner, offset + at, inner_part)
      end)
    end
    local start, shift = offset - offset % unit, offset % unit * 8
    if not pieces[-start - 1] then
      pieces[#pieces + 1] = { offset = start, mask = 0, bits = word(0) }
      pieces[-start - 1] = pieces[#pieces]
    end
    local piece = pieces[-start - 1]
    piece.mask = piece.mask + (2 ^ (8 * layout.size) - 1) * 2 ^ shift
    piece.bits = apply("|", piece.bits, apply("<<", pack_number(part), word(shift)))
  end
  gather(address.layout, address.offset, trees.pin(block, "value", value), address.positions)
  -- Nobody else owns the padding of a whole element.
  local size = address.positions and 0 or place.op == "index" and address.layout.stride or address.layout.size
  for _, piece in ipairs(pieces) do
    local index, shift = locate(address, piece.offset)
    local is_ours = unit == 4 and piece.offset >= address.offset and piece.offset + 4 <= address.offset + size
    block[#block + 1] = (is_ours or piece.mask == 2 ^ 32 - 1)
        and ir.assign(ir.element(words, index), piece.bits)
      or store_part_of_word(
        words,
        index,
        apply("<<", word(piece.mask), shift),
        apply("<<", piece.bits, shift)
      )
  end
  return block
end

---Only the watch for races exchanges a number of such a buffer.
local function exchange(node, lower)
  local place, block, label = ir.atomic_place(node), { op = "block" }, {}
  local address, words = address_of(place, lower), words_of(node[1].resource)
  local index, shift = locate(address, address.offset)
  index, shift = trees.pin(block, "word", index), trees.pin(block, "shift", shift)
  local bits = trees.pin(block, "bits", apply("<<", pack_number(lower(node[3])), shift))
  local old = ir.variable({ name = "old", type = uint })
  block[#block + 1] = { op = "declare", variable = old.variable }
  if address.layout.size == 4 then
    block[#block + 1] = { op = "atomic", action = "exchange", result = old, words, index, bits }
  else
    local body, mask = { op = "block" }, apply("<<", word(2 ^ (8 * address.layout.size) - 1), shift)
    local expected = trees.pin(body, "expected", old)
    local wanted = apply("|", apply("&", expected, { op = "unary", symbol = "~", type = uint, mask }), bits)
    body[#body + 1] =
      { op = "atomic", action = "compare_exchange", result = old, words, index, expected, wanted }
    body[#body + 1] = ir.when(ir.binary("==", bool, old, expected), { op = "exit", label = label })
    nodes.append(block, { ir.assign(old, ir.element(words, index)), { op = "loop", label = label, body } })
  end
  return nodes.append(block, { ir.assign(node.result, unpack_number(old, shift, place.type)) })
end

local function load_natively(place, index)
  local element = ir.element(words_of(place[1].resource), index)
  return place.type.name == "half" and intrinsic("unpack_half", place.type, cast(element, uint))
    or cast(element, place.type)
end

local function store_natively(place, index, value)
  local element = ir.element(words_of(place[1].resource), index)
  return ir.assign(element, cast(place.type.name == "half" and pack_number(value) or value, element.type))
end

---Decides how each buffer that holds narrow numbers is declared.
---@return boolean has_narrow whether the kernel has any such numbers
local function choose_storage(unit)
  local has_narrow = unit.census.has_narrow or false
  for _, resource in ipairs(unit.parameters) do
    if resource.kind == "buffer" and types.widened_throughout(resource.type) ~= resource.type then
      resource.stored_as, has_narrow =
        unit.target.narrow_storage and NATIVE[resource.type.element.name] or uint, true
    end
  end
  nodes.each_statement(unit.body, function(node)
    local number = node.path and ir.atomic_place(node).type
    if number and not unit.language.can_exchange(unit.target, number, node.path) then
      -- Builds share their resources, so a later one must use words too, even if it has lost this atomic.
      local resource = node[1].resource
      resource.stored_as, has_narrow, unit.census.has_narrow = uint, true, true
      resource.stored_count = resource.type.count and math.ceil(layout_of(resource).size / 4)
    end
  end)
  if has_narrow then
    nodes.each(unit.body, function(node)
      if node.op == "wide" and node[1].resource.stored_as then
        node[1].resource.stored_as = uint
      end
    end)
  end
  return has_narrow
end

---@param unit cs.Translation
return function(unit)
  if unit.language.has_narrow_types or not choose_storage(unit) then
    return
  end
  local function lower(node)
    if node.op == "atomic" and node[1].resource.stored_as then
      return exchange(node, lower)
    end
    local place = node.op == "assign" and node[1] or node
    local resource = place[1] and ir.root(place).resource
    local stored_as = resource and resource.stored_as
    if stored_as == uint then
      if types.words(place.type) > MOST_PARTS then
        problem.throw(
          unit.place,
          "a value of '%s' has over %d numbers; copy it in a loop",
          resource.name,
          MOST_PARTS
        )
      end
      local address = address_of(place, lower)
      return place == node and load(place, address) or store(place, address, lower(node[2]))
    elseif stored_as then
      return place == node and load_natively(place, lower(place[2]))
        or store_natively(place, lower(place[2]), lower(node[2]))
    end
    node = nodes.map(node, lower)
    if node.op == "intrinsic" and node.name == "to_half" then
      return intrinsic("round_to_half", node.type, node[1])
    end
    local scalar = node.op == "convert" and types.scalar(node.type)
    if scalar and NATIVE[scalar.name] and node[1].type ~= node.type then
      return unpack_number(cast(node[1], types.like(node.type, uint)), literal(0), node.type)
    end
    return node
  end
  unit.body = lower(unit.body)
end

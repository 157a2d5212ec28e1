-- Wraps a shader's entry point in the check that sources/glsl.lua writes as text: once llvmpipe has used up a
-- shader's iterations, a last loop of two turns ends after one.
local core = require "computeshader.core"
local hidden = require "computeshader.data.hidden"

local OPCODES = {
  TypeBool = 20,
  TypeInt = 21,
  TypeVector = 23,
  TypeRuntimeArray = 29,
  TypeStruct = 30,
  TypePointer = 32,
  Constant = 43,
  Function = 54,
  FunctionEnd = 56,
  FunctionCall = 57,
  Variable = 59,
  Load = 61,
  Store = 62,
  AccessChain = 65,
  Decorate = 71,
  MemberDecorate = 72,
  CompositeExtract = 81,
  IAdd = 128,
  ULessThan = 176,
  ShiftRightLogical = 194,
  Phi = 245,
  LoopMerge = 246,
  SelectionMerge = 247,
  Label = 248,
  Branch = 249,
  BranchConditional = 250,
  Return = 253,
}

-- ArrayStride, Offset, BufferBlock, Binding and Location.
local DECORATIONS = [[
  Decorate %words 6 4; MemberDecorate %block 0 35 0; Decorate %block 3; Decorate %report 33 %binding;
  Decorate %size 30 %location;
]]
local GLOBALS = [[
  TypeRuntimeArray %words %uint; TypeStruct %block %words;
  TypePointer %to_block 2 %block; TypePointer %to_word 2 %uint; TypePointer %to_size 0 %uvec4;
  Variable %to_block %report 2; Variable %to_size %size 0;
  Constant %uint %zero 0; Constant %uint %one 1; Constant %uint %two 2; Constant %uint %top 31;
  Constant %uint %claim_at %claim_offset; Constant %uint %origin_at %origin_offset;
]]
local WRAPPER = [[
  Function %void %entry 0 %signature;
  Label %start; FunctionCall %void %called %inner;
    Load %uvec4 %sizes %size; CompositeExtract %uint %origin %sizes 3;
    ShiftRightLogical %uint %none %origin %top; IAdd %uint %wanted %none %two; Branch %head;
  Label %head; Phi %uint %turns %zero %start %more %body; ULessThan %bool %goes_on %turns %wanted;
    LoopMerge %after %body 0; BranchConditional %goes_on %body %after;
  Label %body; IAdd %uint %more %turns %one; Branch %head;
  Label %after; ULessThan %bool %was_cut %turns %two; SelectionMerge %done 0; BranchConditional %was_cut %cut %done;
  Label %cut; AccessChain %to_word %claim %report %zero %claim_at; Store %claim %one;
    AccessChain %to_word %culprit %report %zero %origin_at; Store %culprit %origin; Branch %done;
  Label %done; Return; FunctionEnd;
]]

local WORD = core.scalar_codec("uint")
local BOUND = 4

---@param words integer[]
---@return string
local function pack(words)
  return (core.pack(core.list_codec(4 * #words, WORD, #words, 4), words))
end

---@param module cs.SpirvModule
---@param entry integer
---@param binding integer for the block of reports
---@param location integer for `hidden.SIZE`
---@return string bytes
return function(module, entry, binding, location)
  local main, bound = module:item(entry), module.words[BOUND]
  local ids =
    { entry = entry, void = main.type_id, signature = main[2], binding = binding, location = location }
  ids.claim_offset, ids.origin_offset = hidden.CLAIMED, hidden.FAULT.origin
  local function id(name)
    if not ids[name] then
      ids[name], bound = bound, bound + 1
    end
    return ids[name]
  end
  local function assemble(text)
    local words = {}
    for name, operands in text:gmatch("(%a+)([^;]*);") do
      local head = #words + 1
      words[head] = 0
      for operand in operands:gmatch("%S+") do
        words[#words + 1] = tonumber(operand) or id(operand:sub(2))
      end
      words[head] = (#words - head + 1) * 65536 + OPCODES[name]
    end
    return pack(words)
  end

  -- A module may declare each plain type only once.
  local first_function
  for _, item in ipairs(module.items) do
    local plain = module:plain_type(item)
    if plain and (plain.name == "uint" or plain.name == "uvec4" or plain.name == "bool") then
      ids[plain.name] = item.id
    end
    first_function = first_function or item.op == "function" and item
  end
  if main.op ~= "function" then
    module:fail("its entry point is no function")
  end
  local missing = (ids.bool and "" or "TypeBool %bool;")
    .. (ids.uint and "" or "TypeInt %uint 32 0;")
    .. (ids.uvec4 and "" or "TypeVector %uvec4 %uint 4;")

  local function original(first, after)
    return module.bytes:sub(4 * first - 3, after and 4 * (after - 1))
  end
  -- The wrapper takes the entry point's id, so that nothing else need change.
  local rest = original(BOUND + 1, module.items[1].at)
    .. assemble(DECORATIONS)
    .. original(module.items[1].at, first_function.at)
    .. assemble(missing .. GLOBALS)
    .. original(first_function.at, main.at + 2)
    .. pack({ id("inner") })
    .. original(main.at + 3)
    .. assemble(WRAPPER)
  return original(1, BOUND) .. pack({ bound }) .. rest
end

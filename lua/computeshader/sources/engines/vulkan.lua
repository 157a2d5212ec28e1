-- Vulkan's GLSL, and the lines that Godot adds to it.
local evaluate = require "computeshader.sources.expression"
local errors = require "computeshader.base.errors"
local tokens = require "computeshader.sources.tokens"

local BY_NAME = "give each buffer or image as an argument of its own"
local COMBINED = "declare one sampler2D, and give it { image, sampler }"
local NO_RAYS = "trace the rays in the shader"
-- Words that no other shader would use, with what they are and what to do.
local LACKING = {
  { "buffer_reference", "a buffer's address", BY_NAME },
  { "nonuniformEXT", "a descriptor that differs between items", BY_NAME },
  { "accelerationStructureEXT", "ray tracing", NO_RAYS },
  { "rayQueryEXT", "ray tracing", NO_RAYS },
  { "subpassInput", "an input attachment", COMBINED },
  { "gl_MatrixUseAccumulator", "a cooperative matrix", "use algorithms.matmul" },
  { "debugPrintfEXT", "printing", "write the values to a buffer" },
}
-- A specialisation constant up to its "=", its name, and its value.
local CONSTANT = "(constant_id[^;]-%)[%w_%s]-%s([%a_][%w_]*)%s*=)([^;]*);"
local AXES = { "local_size_x", "local_size_y", "local_size_z" }

---@param adaptation cs.Adaptation
local function refuse_lacking(adaptation)
  local scanned = adaptation.scanned
  for _, entry in ipairs(LACKING) do
    if scanned.words[entry[1]] and not scanned.bodies[entry[1]] then
      adaptation:refuse(entry[1], entry[2], entry[3])
    end
  end
  for _, global in ipairs(scanned.globals) do
    local word = global.qualifiers.uniform and not global.block and not global.type and global.type_name or ""
    if word == "sampler" or word:find("^[iu]?texture[123]D") or word:find("^[iu]?textureCube") then
      adaptation:refuse(word, "a texture apart from its sampler", COMBINED)
    elseif global.qualifiers.scalar then
      adaptation:refuse("scalar", "a block with no padding", "use std430, with arrays of float for vec3")
    end
  end
end

---@param text string
---@return string breaks its line breaks, which keep the lines after it in place
local function breaks_of(text)
  return (text:gsub("[^\n]+", ""))
end

---OpenGL has one set, and fewer bindings. It gives free ones to what states none.
---@param whole string
---@param inside string with its brackets
---@return string?
local function rewrite_layout(whole, inside)
  local entries, said, kept = {}, {}, {}
  for entry in inside:sub(2, -2):gmatch("[^,]+") do
    local key = entry:match("[%w_]+") or ""
    entries[#entries + 1], said[key] = { key = key, text = entry:gsub("\n", " ") }, true
  end
  if not (said.set or said.push_constant or said.constant_id) then
    return nil
  end
  local dropped =
    { set = true, binding = true, push_constant = true, constant_id = true, std430 = said.push_constant }
  for _, entry in ipairs(entries) do
    kept[#kept + 1] = not dropped[entry.key] and entry.text or nil
  end
  return (kept[1] and "layout(" .. table.concat(kept, ",") .. ")" or " ") .. breaks_of(whole)
end

---@param code string
---@return string
local function rewrite(code)
  code = code:gsub("#[ \t]*%[compute%]", ""):gsub("#[ \t]*VERSION_DEFINES", "")
  -- Its attributes, such as [[unroll]], are only hints.
  code =
    code:gsub("#[ \t]*extension[ \t]+GL_EXT_control_flow_attributes[^\n]*", ""):gsub("%[%[[%a_, ]+%]%]", " ")
  code = code:gsub("(push_constant[^;{]-%))([%w_%s]*%s*{)", function(layout, rest)
    return layout .. rest:gsub("[%w_]+", { restrict = "", readonly = "" })
  end)
  return (code:gsub("%f[%w_](layout%s*(%b()))", rewrite_layout))
end

---As a macro, the define for a specialisation constant has hidden that constant's name from the scanner.
---@param adaptation cs.Adaptation
local function take_defines(adaptation)
  for _, name in table.concat(adaptation.unit.lines, "\n"):gmatch(CONSTANT) do
    if adaptation.given[name] and not adaptation.taken[name] then
      adaptation.taken[name], adaptation.is_early = true, true
    end
  end
end

---Gives specialisation constants the values of the defines that have their names.
---@param adaptation cs.Adaptation
---@return table<integer, string> names by id
local function specialise(adaptation)
  local names, values = {}, {}
  for _, global in ipairs(adaptation.scanned.globals) do
    local name, id = global.name, global.qualifiers.constant_id
    if name and id then
      local given = adaptation.given[name]
      names[id] = name
      values[name] = given and ("%s(%s)"):format(global.type_name, given)
    end
  end
  local function assign(head, name, value)
    return values[name] and head .. values[name] .. breaks_of(value) .. ";"
  end
  adaptation.rewrites[#adaptation.rewrites + 1] = next(values)
    and function(code)
      return (code:gsub(CONSTANT, assign))
    end
  return names
end

---An axis with an id is as wide as the constant with that id, or as the define `local_size_x` and its kin says.
---@param adaptation cs.Adaptation
---@param names table<integer, string>
local function specialise_group(adaptation, names)
  local scanned, size = adaptation.scanned, {}
  for i, axis in ipairs(AXES) do
    local id = scanned.inputs[axis .. "_id"]
    local name = id and (names[id] or axis)
    local given = adaptation.given[name]
    size[i] = scanned.constants[name] or scanned.inputs[axis] or 1
    if given then
      size[i], adaptation.taken[name] = evaluate(tokens.split(given), function() end), true
    end
    if type(size[i]) ~= "number" or size[i] < 1 then
      errors.raise(
        "argument",
        "%s sets the size of a group, so it must be a whole number from 1",
        name or axis
      )
    end
  end
  adaptation.group_size = size
  table.insert(adaptation.rewrites, function(code)
    return (code:gsub("%f[%w_]layout%s*%([^;]-%)%s*in%s*;", breaks_of))
  end)
end

---@param adaptation cs.Adaptation
return function(adaptation)
  local scanned = adaptation.scanned
  refuse_lacking(adaptation)
  local section = adaptation:find("^%s*#%s*%[")
  local other = section and adaptation:find("^%s*#%s*%[%f[%a][^c]")
  if other then
    adaptation:refuse(other.text:match("%[(%a+)"), "another section of a Godot file", "keep only #[compute]")
  end
  local inputs = scanned.inputs
  local has_ids = inputs.local_size_x_id or inputs.local_size_y_id or inputs.local_size_z_id
  local is_vulkans = section or has_ids
  for _, global in ipairs(scanned.globals) do
    local said = global.qualifiers
    is_vulkans = is_vulkans or said.set or said.push_constant or said.constant_id
  end
  if scanned.words.constant_id then
    take_defines(adaptation)
  end
  if is_vulkans and not adaptation.is_early then
    local names = specialise(adaptation)
    if has_ids then
      specialise_group(adaptation, names)
    end
    table.insert(adaptation.rewrites, rewrite)
  end
end

-- Vulkan's GLSL, and the lines that Godot adds to it.
local evaluate = require "computeshader.sources.expression"
local errors = require "computeshader.base.errors"
local set_of = require "computeshader.base.word_set"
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
-- Extensions that no OpenGL has. What they bring is rewritten or refused where it is used, so asking is harmless.
local OWN_EXTENSIONS =
  set_of [[GL_EXT_control_flow_attributes GL_EXT_samplerless_texture_functions GL_KHR_vulkan_glsl
  GL_EXT_scalar_block_layout GL_EXT_nonuniform_qualifier GL_EXT_buffer_reference GL_EXT_buffer_reference2
  GL_EXT_debug_printf]]
local EXTENSION = "#[ \t]*extension[ \t]+([%w_]+)[^\n]*"
local TEXTURE = "^[iu]?texture[123C]"
local AXES = { "local_size_x", "local_size_y", "local_size_z" }

---OpenGL takes the length of an array that states none from its indices, which must then be constants.
---@param scanned cs.Scanner
---@param name string
---@return boolean?
local function has_run_time_length(scanned, name)
  local list, is_open = scanned.list, false
  for at, token in ipairs(list) do
    local index = token == name and list[at - 1] ~= "." and list[at + 1] == "[" and list[at + 2]
    if is_open and index and not (index:find("^[%d%]]") or scanned.constants[index]) then
      return true
    end
    is_open = is_open or index == "]"
  end
end

---@param adaptation cs.Adaptation
local function refuse_lacking(adaptation)
  local scanned = adaptation.scanned
  for _, entry in ipairs(LACKING) do
    if scanned.words[entry[1]] and not scanned.bodies[entry[1]] then
      adaptation:refuse(entry[1], entry[2], entry[3])
    end
  end
  for _, global in ipairs(scanned.globals) do
    local said = global.qualifiers
    local word = said.uniform and not global.block and not global.type and global.type_name or ""
    local is_resource = global.block
      or word:find("^[iu]?sampler")
      or word:find("^[iu]?image")
      or word:find(TEXTURE)
    if word == "sampler" or word == "samplerShadow" then
      adaptation:refuse(word, "a sampler apart from its texture", COMBINED)
    elseif word:find("^[iu]?textureBuffer") then
      adaptation:refuse(word, "a buffer read as a texture", "declare a buffer block")
    elseif said.scalar then
      adaptation:refuse("scalar", "a block with no padding", "use std430, with arrays of float for vec3")
    elseif said.std430 and said.uniform and not said.push_constant then
      local advice = "use std140, or make it a readonly buffer"
      adaptation:refuse(global.block or "std430", "a uniform block laid out as std430", advice)
    elseif is_resource and global.lengths[1] == false and has_run_time_length(scanned, global.name or "") then
      adaptation:refuse(global.name, "an array of descriptors with no length", "state its length")
    end
  end
end

---With no sampler to be combined with, a texture is only fetched from and measured, as a sampler can be.
---@param adaptation cs.Adaptation
local function rename_textures(adaptation)
  local renamed = {}
  for _, global in ipairs(adaptation.scanned.globals) do
    local word = global.qualifiers.uniform and not global.block and not global.type and global.type_name or ""
    renamed[word] = word:find(TEXTURE) and word:gsub("texture", "sampler") or nil
  end
  adaptation.rewrites[#adaptation.rewrites + 1] = next(renamed)
    and function(code)
      return (code:gsub("[%w_]+", renamed))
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
  code = code:gsub("#[ \t]*%[versions%].-#[ \t]*%[compute%]", breaks_of)
  code = code:gsub("#[ \t]*%[compute%]", ""):gsub("#[ \t]*VERSION_DEFINES", "")
  code = code:gsub(EXTENSION, function(name)
    return OWN_EXTENSIONS[name] and ""
  end)
  code = code:gsub("%[%[[%a_, ]+%]%]", " ") -- attributes such as [[unroll]] are only hints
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
  adaptation:restate_group(size)
end

---@param adaptation cs.Adaptation
return function(adaptation)
  local scanned = adaptation.scanned
  refuse_lacking(adaptation)
  local inputs = scanned.inputs
  local has_ids = inputs.local_size_x_id or inputs.local_size_y_id or inputs.local_size_z_id
  local is_vulkans = has_ids
  for _, line in ipairs(adaptation.unit.lines) do
    local section = line:match("^%s*#%s*%[(%a+)")
    if section and section ~= "compute" and section ~= "versions" then
      adaptation:refuse(section, "another section of a Godot file", "keep only #[compute]")
    end
    is_vulkans = is_vulkans or section or OWN_EXTENSIONS[line:match(EXTENSION)]
  end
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
    rename_textures(adaptation)
    table.insert(adaptation.rewrites, rewrite)
  end
end

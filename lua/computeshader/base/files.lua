-- Every file that the library reads or writes goes through here.
local core = require "computeshader.core"

local files = {}

files.is_windows = core.system == "windows"

---@param path string
---@return string root such as "/", or on Windows "C:/" or "//server/share/"; "" if the path is relative
---@return string rest with "/" between its steps
local function split_root(path)
  local root
  if files.is_windows then
    -- After \\?\, Windows takes only backslashes.
    path = path:gsub("\\", "/"):gsub("^//%?/UNC/", "//"):gsub("^//%?/(%a:)", "%1")
    root = path:match("^%a:/?") or path:match("^//[^/]+/[^/]+/?")
  end
  root = root or path:match("^/?")
  return root, path:sub(#root + 1)
end

-- Inside LÖVE, a relative path is read from the game, which may be packed, and written to its save directory.
local host = rawget(_G, "love")
---@type any
local filesystem = type(host) == "table" and host.filesystem

---@param path string
---@return string? path as love.filesystem takes it; nil outside LÖVE, or if it lies outside the game
local function game_path(path)
  local plain = filesystem and files.join("", path) or ""
  return plain ~= "" and split_root(plain) == "" and not plain:find("^%.%./") and plain or nil
end

---@param path string
---@return string? path as love.filesystem takes it, if the game has such a file
---@return integer? size
local function in_game(path)
  local inner = game_path(path)
  local info = inner and filesystem.getInfo(inner)
  if info and info.type ~= "directory" then
    return inner, info.size
  end
end

---@type table<string, string>
local remembered = {}

---Gives `read` a file that exists only in memory, such as what was typed in the REPL.
---@param path string
---@param contents string
function files.remember(path, contents)
  remembered[path] = contents
end

---A file that the game lacks is read from the disk, since the library may be installed outside the game.
---@param path string
---@param most? integer read no more bytes than this
---@return string? contents
---@return string? reason
function files.read(path, most)
  if remembered[path] then
    return remembered[path]:sub(1, most)
  end
  local inner, size = in_game(path)
  if inner then
    local contents, reason = filesystem.read(inner, most and math.min(most, size or most))
    return contents, not contents and reason or nil
  end
  return core.read_file(path, most)
end

---Writes beside the file and then renames, so that a failure leaves the old one whole.
---@param path string
---@param contents string
---@return boolean? ok
---@return string? reason
function files.write(path, contents)
  local inner = game_path(path)
  if inner then
    filesystem.createDirectory(files.folder(inner)) -- which also makes the save directory
    path = filesystem.getSaveDirectory() .. "/" .. inner
  end
  return core.write_file(path, ("%s.%s.tmp"):format(path, tostring({}):match("%x+$")), contents)
end

---The path of `name` as seen from `folder`, with no "." steps.
---@param folder string
---@param name string
---@return string
function files.join(folder, name)
  local root, path = split_root(name)
  if root == "" then
    local above
    root, above = split_root(folder)
    path = above .. "/" .. path
  end
  local steps = {}
  for step in path:gmatch("[^/]+") do
    if step == ".." and #steps > 0 and steps[#steps] ~= ".." then
      steps[#steps] = nil
    elseif step ~= "." then
      steps[#steps + 1] = step
    end
  end
  return root .. table.concat(steps, "/")
end

---@param path string
---@return string folder "" for the current one
function files.folder(path)
  return files.is_windows and (path:match("^.*[/\\]") or path:match("^%a:")) or path:match("^.*/") or ""
end

return files

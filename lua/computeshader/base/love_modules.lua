-- Inside LÖVE, lets `require` find our C modules in the game, which may be packed in a .love file or an executable.
-- It runs before any of them is loaded, so it has only LÖVE and the FFI to work with.
local ffi = require "ffi"

local filesystem = love.filesystem
local LIBRARY = debug.getinfo(1, "S").source:gsub("\\", "/"):match("^@(.*/)base/"):gsub("^%./", "")
local SYSTEM = ("%s-%s"):format(ffi.os == "OSX" and "macos" or ffi.os:lower(), ffi.arch)
local EXTENSION = ffi.os == "Windows" and ".dll" or ffi.os == "OSX" and ".dylib" or ".so"
local UNPACKED = "computeshader-modules"

local rename, loadlib = os.rename, package.loadlib

-- Lua's own calls take paths in the system's code page there, and LÖVE gives UTF-8.
if ffi.os == "Windows" then
  -- Under names of our own, since the game may declare these too.
  ffi.cdef([[
    int cs_widen(unsigned, uint32_t, const char *, int, wchar_t *, int) __asm__("MultiByteToWideChar");
    int cs_move_file(const wchar_t *, const wchar_t *, uint32_t) __asm__("MoveFileExW");
    void *cs_load_library(const wchar_t *) __asm__("LoadLibraryW");
  ]])
  local UTF8, REPLACE_EXISTING = 65001, 1
  ---@type any
  local kernel32 = ffi.C

  local function widen(path)
    local wide = ffi.new("wchar_t[?]", #path + 1)
    kernel32.cs_widen(UTF8, 0, path:gsub("/", "\\"), -1, wide, #path + 1)
    return wide
  end

  function rename(from, to)
    return kernel32.cs_move_file(widen(from), widen(to), REPLACE_EXISTING) ~= 0
  end

  -- Windows finds a library that is loaded already by its bare name.
  function loadlib(path, entry)
    if kernel32.cs_load_library(widen(path)) == nil then
      return nil, ("Windows cannot load %s, or a driver's DLL that it needs"):format(path)
    end
    return package.loadlib(path:match("[^/]*$"), entry)
  end
end

---The system cannot load a module from inside an archive, so a copy is kept in the save directory.
---@param path string
---@return string path on the disk
local function unpack_module(path)
  local contents, copy = assert(filesystem.read(path)), UNPACKED .. "/" .. path:match("[^/]*$")
  local function is_there()
    return filesystem.getInfo(copy) and filesystem.read(copy) == contents
  end
  filesystem.createDirectory(UNPACKED) -- which also makes the save directory
  local saves = filesystem.getSaveDirectory() .. "/"
  if not is_there() then
    -- Another thread or another run of the game may be loading the copy, so it is never half written.
    local draft = ("%s.%s.tmp"):format(copy, tostring({}):match("%x+$"))
    local is_written, reason = filesystem.write(draft, contents)
    if not (is_written and rename(saves .. draft, saves .. copy)) then
      filesystem.remove(draft)
      assert(is_there(), ("cannot unpack %s to %s: %s"):format(path, saves .. copy, reason or "it is in use"))
    end
  end
  return saves .. copy
end

---@param name string
---@return function|string|nil loader or what was tried
local function find_module(name)
  local part = name:match("^computeshader%.(%l+)$")
  if not part or filesystem.getInfo(LIBRARY .. part .. ".lua") then
    return nil
  end
  local path = ("%snative/%s/computeshader-%s%s"):format(LIBRARY, SYSTEM, part, EXTENSION)
  if not filesystem.getInfo(path) then
    return ("\n\tno file '%s' in the game"):format(path)
  end
  local entry = "luaopen_computeshader_" .. part
  return loadlib(filesystem.getRealDirectory(path) .. "/" .. path, entry)
    or assert(loadlib(unpack_module(path), entry))
end

table.insert(rawget(package, "loaders") or rawget(package, "searchers"), 2, find_module)

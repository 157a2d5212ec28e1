-- Stands in for a tool that Debian has no Windows build of, by running Linux's: tool.lua NAME [arguments]
local words = {}
for i, word in ipairs(arg) do
  words[i] = "'" .. word:gsub("\\", "/"):gsub("^C:", "'\"$WINEPREFIX\"'/drive_c"):gsub("%.$", "") .. "'"
end
local log = ("%s/%s-tool"):format(os.getenv("SPEC_SCRATCH"), os.getenv("SPEC_PROCESS"))
local _, _, status = os.execute(("%s >'%s' 2>&1"):format(table.concat(words, " "), log))
io.write(assert(io.open(log)):read("*a"))
os.exit(status)

local core = require "computeshader.core"
local support = require "spec.support"

local function blocks_of(page, language)
  local blocks = {}
  for name, block in support.read_file(page):gmatch("\n```(%a+)\n(.-\n)```") do
    blocks[#blocks + 1] = name == language and block or nil
  end
  return blocks
end

local function run_in(folder, backend, command)
  return support.shell(
    ("cd %s && export COMPUTESHADER_DEVICE=%s && %s"):format(support.quote(folder), backend, command)
  )
end

local PAGES = {}
for page in support.shell("ls README.md docs/*.md"):gmatch("[^\n]+") do
  PAGES[#PAGES + 1] = page
end

for _, backend in ipairs(support.BACKENDS) do
  describe("the manual on " .. backend, function()
    for _, page in ipairs({ "README.md", "docs/tutorial.md" }) do
      it("prints what the comments in " .. page .. " say", function()
        local script, expected = table.concat(blocks_of(page, "lua")), ""
        for line in script:gmatch("%-%-> ([^\n]*\n)") do
          expected = expected .. line
        end
        assert.is_true(#expected > 0)
        support.in_folder({ ["page.lua"] = script }, function(folder)
          assert.same({ expected, 0 }, { run_in(folder, backend, support.interpreter .. " page.lua") })
        end)
      end)
    end

    it("gives the README's answers in the REPL", function()
      local dialogue = blocks_of("README.md", "console")[1]
      local typed = ("\n" .. dialogue):gsub("\n[^>][^\n]*", ""):gsub("\n> ", "\n")
      support.in_folder({ typed = typed }, function(folder)
        local output = run_in(
          folder,
          backend,
          ("%s %s <typed"):format(support.interpreter, support.quote(support.root .. "/bin/computeshader"))
        )
        for answer in dialogue:gmatch("\n([^>][^\n]*)") do
          assert.matches(answer, output, 1, true)
        end
      end)
    end)
  end)
end

describe("the manual", function()
  it("names only targets and files that exist", function()
    local rules = support.shell("cat Makefile make/*.mk")
    for _, page in ipairs(PAGES) do
      local text, folder = support.read_file(page), page:match("^(.*/)") or ""
      for target in text:gmatch("[`\n]make ([%l][%l%d-]*)") do
        assert.is_truthy(rules:find("\n" .. target .. ":", 1, true), page .. ": make " .. target)
      end
      for link in text:gmatch("%]%(([%w./_-]+)[#)]") do
        assert(require("lfs").attributes(folder .. link))
      end
      for path in text:gmatch("examples/[%w/_-]+%.%a+") do
        assert(io.open(path)):close()
      end
    end
  end)

  local function assert_listed(pages, prefix, functions)
    local code, missing = "", {}
    for _, page in ipairs(pages) do
      for span in support.read_file("docs/" .. page .. ".md"):gsub("```.-```", ""):gmatch("`[^`]+`") do
        code = code .. span:gsub("grid:", "buffer:") -- a grid is a Buffer
      end
    end
    for name, value in pairs(functions) do
      if type(value) == "function" and not code:find(prefix .. name .. "%f[^%w_]") then
        missing[#missing + 1] = name
      end
    end
    table.sort(missing)
    assert.same({}, missing)
  end

  local function declared_in(module, owner)
    local functions = {}
    for name in
      support
        .read_file("lua/computeshader/" .. module .. ".lua")
        :gmatch("\nfunction " .. owner .. "[.:](%l[%w_]*)")
    do
      functions[name] = print
    end
    assert.is_truthy(next(functions))
    return functions
  end

  it("has every public function in its reference", function()
    local MAIN = { "reference", "windows", "opencl" }
    local RECEIVERS = { Device = "gpu", SyncEvent = "event", ProfileEvent = "profile" }
    support.device("cl") -- which gives the types their methods
    assert_listed(MAIN, "cs%.", require "computeshader")
    for kind, methods in pairs(core.methods) do
      local own = {}
      for name, method in pairs(methods) do
        own[name] = name ~= "release" and method or nil
      end
      assert_listed(MAIN, (RECEIVERS[kind] or kind:lower()) .. ":", own)
    end
    assert_listed(MAIN, "readback:", declared_in("memory/readback", "Readback"))
    assert_listed(MAIN, "window:", declared_in("graphics/windows", "Window"))
    assert_listed({ "love" }, "compute%.", declared_in("love", "compute"))
    assert_listed({ "noise" }, "%f[%w_]", require "computeshader.noise")
    assert_listed({ "algorithms" }, "%f[%w_]", require "computeshader.algorithms")
    local built_ins = {}
    for name, value in pairs(require "computeshader.lang") do
      built_ins[name] = not math[name] and value or nil
    end
    assert_listed({ "kernel-language" }, "%f[%w_]", built_ins)
  end)
end)

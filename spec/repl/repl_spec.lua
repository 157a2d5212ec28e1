local show = require "computeshader.repl.show"
local support = require "spec.support"

local COMMAND = support.interpreter .. " " .. support.quote(support.root .. "/bin/computeshader")

local function run(arguments, files, prefix)
  local output, status
  support.in_folder(files, function(folder)
    local format = "cd %s && %s timeout 120 %s %s"
    output, status = support.shell(format:format(support.quote(folder), prefix or "", COMMAND, arguments))
  end)
  return output, status
end

local function typed(text, prefix)
  return (run("<typed", { typed = text }, prefix))
end

describe("the REPL", function()
  for _, backend in ipairs(support.BACKENDS) do
    it("takes plain functions as kernels and helpers on " .. backend, function()
      local output = typed(
        [[
gpu = cs.open() out = gpu:buffer("int", 3)
function shift(n)
  return n + 10
end
function fill(out) out[global_id(0)] = shift(global_id(0)) end
gpu:kernel({ "int[]" }, fill):run(3, { out })
out:totable()
function shift(n) return n + 20 end
gpu:kernel({ "int[]" }, function(out)
  out[global_id(0)] = shift(global_id(0))
end):run(3, { out })
out, algorithms.reduce(out, function(a, b) return a + b end, 0)
gpu:kernel({ "int[]" }, function(out)
  out[0] = missing(1)
end)
out[2], lang.vec2(1, 2).y, type(noise.perlin2)
]],
        "COMPUTESHADER_DEVICE=" .. backend
      )
      assert.matches("^{ 10, 11, 12 }\nBuffer%(int%[3%]: 20, 21, 22%)\t63\n", output)
      assert.matches("compile error: stdin:2: [^\n]*missing.*2 | +out%[0%] = missing%(1%)", output)
      assert.matches("\n22\t2%.?0?\tfunction\n$", output)
    end)
  end

  it("keeps the stock REPL's habits", function()
    local lines = '\239\187\191x = 2\r\nx + 1, nil, "text"\n=x\nx;\n\nlocal y = 1\ny\n'
      .. "math.max(1,\n5)\nfor i = 1, 2 do\nprint(i)\nend"
    assert.matches("^3\tnil\ttext\n2\nstdin:1: [^\n]*\nnil\n5\n1\n2\n$", typed(lines))
    assert.equal("tostring(1)\n", typed("tostring(1);\n'tostring(1)'"))
    assert.equal("> lua> >> lua> ", (run("-i <typed", { typed = "_PROMPT = 'lua> '\ndo\nend\n" })))
  end)

  it("reports errors at the typed line, and goes on", function()
    local output =
      typed('function f()\n  error("boom")\nend\nf()\nerror({ code = 1 })\nx = = 1\n7\nif x then')
    assert.matches("^stdin:2: boom\nstack traceback:\n.-\tstdin:2: ", output)
    assert.matches("{ code = 1 }\n.*stdin:1: unexpected symbol[^\n]*\n7\nstdin:1: 'end' expected", output)
    assert.does_not_match("xpcall", output)
  end)

  it("runs code and scripts, and fails when they do", function()
    local files = { ["a.lua"] = "print(x, arg[0], ...)", ["bad.lua"] = "error('boom')" }
    assert.same({ "1\ta.lua\t-e\tb\n", 0 }, { run("-e 'x = 1' a.lua -e b", files) })
    for _, arguments in ipairs({ "bad.lua", "absent.lua", "-e 'x ='", "-e", "--bogus" }) do
      assert.equal(1, select(2, run(arguments, files)), arguments)
    end
  end)

  it("outlives every Ctrl-C, in a wait or a loop", function()
    local output = typed([[
pid, gpu = io.open("/proc/self/stat"):read("*n"), cs.open("cl")
if jit then jit.off() end
function interrupt() return io.popen("sleep 0.2; kill -INT " .. pid) end
p = interrupt() while true do end
p = interrupt() while true do gpu:finish() end
p = interrupt() while true do end
gpu:buffer("int", { 7 })
]])
    assert.equal(("interrupted!\n"):rep(3) .. "Buffer(int[1]: 7)\n", output)
  end)

  it("edits lines in a terminal, and recalls them in the next session", function()
    support.in_folder({}, function(folder)
      -- Each part is typed once a new line has the prompt for it, and the REPL has had a moment to start reading.
      local function in_terminal(parts)
        local keys = {}
        for i, part in ipairs(parts) do
          local format =
            [[until [ "$(grep -c '^> ' log)" -ge %d ]; do sleep 0.05; done; sleep 0.2; printf '%s']]
          keys[i] = format:format(i, part)
        end
        local format =
          "cd %s && : >log && timeout 60 sh -c %s | HOME=$PWD TERM=xterm timeout 60 script -qfec %s log"
        local typist = support.quote(table.concat(keys, "; "))
        return support.shell(format:format(support.quote(folder), typist, support.quote("exec " .. COMMAND)))
      end
      local output, status = in_terminal({ [[dropped\003]], [[11 * 3\0011\r]], [[\004]] })
      assert.same({ "333", 0 }, { output:match("\n(%d+)\r"), status })
      assert.matches("\n333\r", (in_terminal({ [[\033[A\r]], [[os.exit()\r]] })))
    end)
  end)
end)

describe("a table in the REPL", function()
  it("shows its list, then its other keys in order", function()
    local loop = { 1, "two\n", { 3 }, [0] = true, z = {}, ["a b"] = require("computeshader").array("int") }
    loop.self = loop
    assert.equal('{ 1, "two\\n", { 3 }, [0] = true, ["a b"] = int[], self = <cycle>, z = {} }', show(loop))
  end)

  it("is cut short, and wrapped, when it is large", function()
    local text = show({ numbers = support.list(100000, tonumber) })
    assert.matches("^{\n  numbers = {\n    0, 1, 2, .*99, ... 99900 more,\n  },\n}$", text)
    for line in text:gmatch("[^\n]+") do
      assert.is_true(#line <= 100)
    end
    local wide = {}
    for _ = 1, 20 do
      wide = { wide, wide, wide, wide, wide, wide, wide, wide, wide, wide, wide, wide }
    end
    assert.is_true(#show(wide) < 100000)
  end)
end)

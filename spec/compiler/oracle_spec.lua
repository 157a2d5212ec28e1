-- A random program gives what this interpreter gives, or raises; and it raises where the interpreter does.
-- SPEC_PROGRAMS sets how many, and prints what became of them. SPEC_SEED sets the first one's seed, and
-- SPEC_SHRINK how many seconds to spend on cutting down each program that differs.
local Tally = require "spec.compiler.oracle.tally"
local accesses = require "spec.compiler.oracle.accesses"
local generator = require "spec.compiler.generator"
local programs = require "spec.compiler.oracle.programs"
local shrink = require "spec.compiler.oracle.shrink"
local support = require "spec.support"

local GIVEN_COUNT, SHRINK =
  tonumber(os.getenv("SPEC_PROGRAMS") or ""), tonumber(os.getenv("SPEC_SHRINK") or "")
local COUNT, FIRST = GIVEN_COUNT or 100, tonumber(os.getenv("SPEC_SEED") or 1)
local LAST = FIRST + COUNT - 1
local ACCESSES_EVERY, MOST_SHOWN = 40, 20

-- PoCL takes long over each kernel, and GLSL compilers over a large one.
local function programs_per_kernel(gpu)
  return gpu.backend == "gl" and 5 or gpu.type == "cpu" and 40 or 20
end

-- A fifth of the programs, in runs that fill whole kernels.
local function is_unchecked(seed)
  return math.ceil(seed / 40) % 5 == 3
end

local function conclude(gpu, tally, outcomes)
  if GIVEN_COUNT then
    print(("\n%s, seeds %d to %d\n%s"):format(gpu.name, FIRST, LAST, tally:report(outcomes)))
  end
  local texts = {}
  for i = 1, math.min(#tally.differences, MOST_SHOWN) do
    local difference = tally.differences[i]
    difference = SHRINK and difference.case.is_wild ~= nil and shrink(gpu, difference, SHRINK) or difference
    texts[i] = ("seed %d: %s\n%s"):format(
      difference.case.seed,
      difference.text,
      generator.unmarked(difference.case.text)
    )
  end
  assert(#texts == 0, ("%d programs differ\n%s"):format(#tally.differences, table.concat(texts, "\n\n")))
end

support.on_each_backend("Random programs #long", function(gpu)
  it("give the interpreter's answers, or raise", function()
    local tally, cases = Tally.new(), {}
    for seed = FIRST, LAST do
      local text, is_wild = generator.marked(seed)
      cases[#cases + 1] = { seed = seed, text = text, is_wild = is_wild }
      if seed % programs_per_kernel(gpu) == 0 or seed == LAST then
        programs.check(gpu, cases, is_unchecked(seed), tally)
        cases = {}
      end
    end
    conclude(gpu, tally, programs.OUTCOMES)
    assert.is_true(
      COUNT < 100 or tally:count("tame items the same") > 5 * COUNT,
      "too few items were compared"
    )
  end)

  it("divide by a grid's width in the build that assumes nothing, after the others are used up", function()
    local tally = Tally.new()
    accesses.check(gpu, 100360, tally)
    conclude(gpu, tally, accesses.OUTCOMES)
  end)

  it("read and write the interpreter's cells, and raise in its items", function()
    local tally = Tally.new()
    for seed = FIRST + -FIRST % ACCESSES_EVERY, LAST, ACCESSES_EVERY do
      accesses.check(gpu, seed, tally)
    end
    conclude(gpu, tally, accesses.OUTCOMES)
    assert.is_true(COUNT < 100 or tally:count("runs the same") > 0, "every run raised")
  end)
end)
